// Describes what a stop kept and lost, and which acks it undid.
import { spec } from "../../../model/index.js";
import type { Moment } from "../../drivers/sight.js";
import { counted, listed } from "./browser/format.js";
import type { Names } from "./names.js";
import type { Name } from "./recording.js";

type Recovery = Extract<Moment, { kind: "recovery" }>;

const LOSSES = {
  transient: "which were transient",
  rejected: "whose publish had failed",
  unconfirmed: "whose publish was not confirmed",
  doubtful: "which the queue may have dropped already",
  confirmed: "although confirmed and not acked",
} as const;

function reasonFor(entry: spec.Entry): keyof typeof LOSSES {
  if (!entry.message.persistent) return "transient";
  if (entry.publish === "failed") return "rejected";
  if (entry.publish !== "confirmed") return "unconfirmed";
  return spec.isInDoubt(entry) ? "doubtful" : "confirmed";
}

/** A sentence each for what was kept, what was lost and what came back. */
export function describeRecovery(recovery: Recovery, names: Names, step: number): string[] {
  const { before, found } = recovery;
  const { kept, lost } = sortOut(recovery, names);
  const sentences = [`Kept: ${describe(kept)}.`];
  names.note(step, "kept by the stop", kept);
  for (const [reason, words] of Object.entries(LOSSES)) {
    const gone = lost.filter((entry) => reasonFor(entry) === reason).map((entry) => names.ofEntry(before, entry));
    if (gone.length > 0)
      sentences.push(`Lost: ${describe(gone)}, ${gone.length === 1 ? words.replace("were", "was") : words}.`);
    names.note(step, "lost", gone);
  }
  const back = (found ?? [])
    .map((one) => names.ofReceived(one))
    .filter((name) => name !== null && names.acked.delete(name));
  if (back.length > 0) sentences.push(`Acks lost: ${describe(back)} came back.`);
  names.note(step, "came back after its ack", back);
  return sentences;
}

function sortOut({ before, found }: Recovery, names: Names): { kept: Name[]; lost: spec.Entry[] } {
  const live = spec.liveEntries(before).sort((a, b) => a.message.serial - b.message.serial);
  const idOf = (entry: spec.Entry): number | undefined => spec.idOf(before, entry);
  const ids = new Set(found?.map(({ id }) => id));
  const told = new Set(spec.tree.values(before.ids));
  // A message whose id was never reported is matched by its body.
  const byBody = new Map<string, spec.Received[]>();
  for (const one of found?.toReversed() ?? []) {
    if (one.id !== undefined && told.has(one.id)) continue;
    const body = one.body?.toString("latin1") ?? "";
    byBody.get(body)?.push(one) ?? byBody.set(body, [one]);
  }
  const [kept, lost]: [Name[], spec.Entry[]] = [[], []];
  for (const entry of live) {
    const id = idOf(entry);
    const twin = id === undefined ? byBody.get(entry.message.body.toString("latin1"))?.pop() : undefined;
    const isKept = found ? twin !== undefined || (id !== undefined && ids.has(id)) : entry.message.persistent;
    if (isKept) kept.push(twin?.id ?? names.ofEntry(before, entry));
    else lost.push(entry);
  }
  return { kept, lost };
}

function describe(names: readonly Name[]): string {
  if (names.length === 0) return "no message";
  if (names.length === 1 && names[0] !== null) return `message ${names[0]}`;
  return `${counted(names.length, "message")}${names.every((name) => name === null) ? "" : ` (${listed(names)})`}`;
}
