import { describeBody } from "../../engine/bodies.js";
import { Broken } from "../broken.js";
import type { Fetched } from "../host/protocol.js";
import { candidates, type Entry, type Message, type World } from "./worlds.js";

const LOSSES = { publish: "delivery", requeue: "requeue", reopen: "durability" } as const;

function describeMessage({ serial, body, persistent }: Message): string {
  return `${persistent ? "" : "transient "}message ${serial} (${body.length === 0 ? "empty" : `${body.length} B`})`;
}

/**
 * Names the promise that a fetch broke, given a world that cannot explain its answer.
 * `fetchRest` empties the queue, which tells a message that is lost from one that is only late.
 */
export async function diagnose(
  world: World,
  fetched: Fetched | undefined,
  published: readonly Message[],
  fetchRest: () => Promise<Buffer[]>,
): Promise<Broken> {
  const due = world.ready.find((entry) => !entry.optional);
  const expected = due === undefined ? "no message" : describeMessage(due.message);
  if (fetched === undefined) return new Broken(LOSSES[(due as Entry).since], expected, "the queue is empty");

  const matches = ({ message }: Entry): boolean => message.body.equals(fetched.body);
  const misflagged = candidates(world).find(matches);
  if (misflagged) {
    const flag = `redelivered: ${misflagged.redelivered === "either" ? "true or false" : misflagged.redelivered}`;
    const message = describeMessage(misflagged.message);
    return new Broken("redelivered", `${message} with ${flag}`, `redelivered: ${fetched.redelivered}`);
  }

  const early = world.ready.find(matches);
  if (early) {
    const passed = candidates(world).findLast((entry) => !entry.floating) as Entry;
    const [wanted, given] = [describeMessage(passed.message), describeMessage(early.message)];
    const late = (await fetchRest()).some((body) => body.equals(passed.message.body));
    if (!late) return new Broken(LOSSES[passed.since], wanted, `${given}; the expected one never came`);
    const why = passed.redelivered === true ? ", back at its old place (or else waive requeueOrder)" : "";
    return new Broken("order", wanted + why, `${given}, ahead of it`);
  }

  // An empty body is far more often a torn message than a repeat of an empty one.
  if (fetched.body.length > 0 || due === undefined) {
    const held = [...world.unacked.values()].find(matches);
    if (held) return new Broken("exclusive", expected, `${describeMessage(held.message)}, which is unacked`);
    const gone = published.find(({ body }) => body.equals(fetched.body));
    if (gone) return new Broken("acks", expected, `${describeMessage(gone)}, which had left the queue`);
  }
  if (due === undefined)
    return new Broken("integrity", expected, `${fetched.body.length} bytes that were never published`);
  const { body, serial } = due.message;
  return new Broken(
    "integrity",
    `message ${serial}: ${describeBody(body, fetched.body)}`,
    describeBody(fetched.body, body),
  );
}
