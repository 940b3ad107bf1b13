// A browse shows all the messages in one state, by id, and changes nothing.
import { breach, nameOf, type Objection, whyUnfit } from "./breach.js";
import type { Call, Received, State } from "./calls.js";
import { bodyFits, fits, idFits, labelFits } from "./match.js";
import { type Entry, idOf, isInDoubt, liveEntries, type Queue, readyEntries } from "./queue.js";
import { mayBeSkipped, maybeDelayed } from "./time.js";
import { values } from "./tree.js";

export function browse(queue: Queue, call: Call & { op: "browse" }, shown: readonly Received[]): Queue[] | Objection {
  const { from, mayMove } = call;
  const mayLack = (entry: Entry): boolean =>
    from === "ready" ? mayBeSkipped(queue, entry) : isInDoubt(entry) || entry.standing.mayBeDue === true;
  const moving = new Set(mayMove && liveEntries(queue).filter((entry) => mayMove(idOf(queue, entry) ?? -1)));
  const entries = [...new Set([...entriesIn(queue, from), ...moving])];
  let next = 0;
  for (const entry of entries.sort((a, b) => a.message.serial - b.message.serial)) {
    const one = shown[next];
    if (one && idFits(queue, entry, one) && bodyFits(entry, one)) {
      const isFit = moving.has(entry) ? labelFits(entry, one) : fits(queue, entry, one, undefined);
      if (!isFit) return () => whyUnfit(queue, entry, one);
      next++;
    } else if (!mayLack(entry) && !moving.has(entry)) {
      return () => breach("browse", `the ${from} ${nameOf(queue, entry)}`, one ? `message ${one.id}` : "the end");
    }
  }
  const extra = shown[next];
  return extra ? () => breach("browse", `no more ${from} messages`, `message ${extra.id}`) : [queue];
}

function entriesIn(queue: Queue, from: State): Entry[] {
  if (from === "ready") return readyEntries(queue);
  if (from === "dead") return values(queue.dead);
  return values(queue.delayed, maybeDelayed(queue));
}
