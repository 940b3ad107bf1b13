// Describes the messages that fell due or expired during a step.
import { spec } from "../../../model/index.js";
import { counted, listed } from "./browser/format.js";
import type { Names } from "./names.js";
import type { Incident } from "./recording.js";

/** No stop may lie between the two states. `expired` is the engine's count for the step. */
export function describePassage(
  before: spec.Queue,
  after: spec.Queue,
  expired: number,
  names: Names,
  step: number,
): Incident[] {
  const incidents: Incident[] = [];
  const tell = (entries: readonly spec.Entry[], deed: string): void => {
    const named = entries.map((entry) => names.ofEntry(after, entry));
    names.note(step, deed, named);
    incidents.push({ kind: "time", text: `${named.length === 1 ? "Message" : "Messages"} ${listed(named)} ${deed}.` });
  };
  const isDelayed = ({ message }: spec.Entry): boolean => spec.tree.get(after.delayed, message.serial) !== undefined;
  const due = before.delayed === after.delayed ? [] : spec.tree.values(before.delayed).filter((one) => !isDelayed(one));
  if (due.length > 0) tell(due, "fell due");
  if (expired === 0) return incidents;

  const kept = new Set([...spec.unackedEntries(after), ...spec.parkedEntries(after)].map(({ message }) => message));
  const late = spec
    .liveEntries(before)
    .filter(
      (entry) => !kept.has(entry.message) && spec.mayBeExpired(after, entry) && !names.expired.has(entry.message),
    );
  if (late.length !== expired) return [...incidents, { kind: "time", text: `${counted(expired, "message")} expired.` }];
  for (const { message } of late) names.expired.add(message);
  tell(late, "expired");
  return incidents;
}
