// Runs each command that works on a queue's files, on a copy of what a crash would leave now.

import * as varq from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import type { SimulatedMachine } from "../../disk/index.js";
import type { Delivered } from "../../promises/calls.js";
import { COMMANDS, requireSameMessages, stateOf } from "../../promises/commands.js";
import { describeError } from "../../promises/faults.js";
import { type Claim, requireEqual, Violation } from "../../promises/violation.js";
import type { StepOf, TraceOptions } from "../../trace/schema.js";
import { select } from "../../trace/steps.js";
import { copyOf, SIMULATED_DIRECTORY as DIRECTORY, readBack } from "./read-back.js";
import { crashOf, type Rig } from "./rig.js";
import { collect } from "./shown.js";

export async function examine(rig: Rig, step: StepOf<"examine">, options: TraceOptions): Promise<void> {
  const image = rig.simulated.image(crashOf(step));
  image.wallMs = 0;
  const before = await readBack(copyOf(image, DIRECTORY), { options });

  /** Gives the copy that the command ran on. */
  async function run(claim: Claim, command: (disk: varq.Disk) => Promise<unknown>): Promise<SimulatedMachine> {
    const copy = copyOf(image, DIRECTORY);
    await copy.settle(command(copy.spawn())).catch((error: unknown) => {
      throw error instanceof Violation ? error : new Violation(claim, "it succeeds", describeError(error));
    });
    return copy;
  }

  /**
   * Checks that the command's result survives the step's crash. A kill is not followed by a power loss, which could
   * drop the unsynced messages that the kill left.
   */
  async function change(claim: Claim, after: Partial<Delivered>[], command: (disk: varq.Disk) => Promise<unknown>) {
    const copy = await run(claim, command);
    copy.crash(crashOf(step));
    requireSameMessages(claim, after, await readBack(copy, { options }));
  }

  await run(COMMANDS.inspect, async (disk) => {
    const { damage, messages } = await varq.inspectQueue(DIRECTORY, disk);
    requireEqual(COMMANDS.inspect, "damage", "[]", JSON.stringify(damage));
    requireEqual(COMMANDS.inspect, "messages", before.length, messages);
  });
  const byState = spec.STATES.map((state) => before.filter((message) => stateOf(message) === state));
  await run(COMMANDS.peek, async (disk) => {
    for (const [at, from] of spec.STATES.entries()) {
      const shown = await collect(varq.peekQueue(DIRECTORY, { from, disk }), from);
      requireSameMessages(COMMANDS.peek, byState[at] as Delivered[], shown);
    }
  });
  await change(COMMANDS.repair, before, (disk) => varq.repairQueue(DIRECTORY, disk));
  if (before.length === 0) return;

  const dropped = new Set(select(before, step));
  const kept = before.filter((message) => !dropped.has(message));
  await change(COMMANDS.drop, kept, (disk) => varq.dropMessages(DIRECTORY, idsOf(dropped), { disk }));

  const revived = new Set(select(byState[2] as Delivered[], step));
  if (revived.size > 0) {
    const after = before.map((message) => (revived.has(message) ? { ...asNew(message), id: message.id } : message));
    await change(COMMANDS.revive, after, (disk) => varq.reviveMessages(DIRECTORY, idsOf(revived), { disk }));
  }

  await change(COMMANDS.import, [...before, ...byState.flat().map(asNew)], async (disk) => {
    const lines: string[] = [];
    for (const from of spec.STATES)
      for await (const text of varq.exportQueue(DIRECTORY, { from, disk })) lines.push(text);
    await varq.importQueue(DIRECTORY, lines, { disk });
  });
  rig.count("copies examined by the commands");
}

const idsOf = (messages: ReadonlySet<Delivered>): number[] => [...messages].map(({ id }) => id);

/** The message as it should be after an import or a revival. */
function asNew({ body, headers, publishedAt, state, dueAt }: Delivered): Partial<Delivered> {
  return {
    body,
    headers,
    publishedAt,
    attempts: 1,
    ...(state === "delayed" && { state, dueAt }),
  } as Partial<Delivered>;
}
