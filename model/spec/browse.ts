// A browse shows all the messages in one state, by id, and changes nothing.
import { breach, nameOf, type Objection, whyUnfit } from "./breach.js";
import type { Received, State } from "./calls.js";
import { bodyFits, fits, idFits } from "./match.js";
import { type Entry, isInDoubt, type Queue, readyEntries } from "./queue.js";
import { mayBeSkipped, maybeDelayed } from "./time.js";
import { values } from "./tree.js";

export function browse(queue: Queue, from: State, shown: readonly Received[]): Queue[] | Objection {
  const mayLack = (entry: Entry): boolean =>
    from === "ready" ? mayBeSkipped(queue, entry) : isInDoubt(entry) || entry.standing.mayBeDue === true;
  let next = 0;
  for (const entry of entriesIn(queue, from)) {
    const one = shown[next];
    if (one && idFits(queue, entry, one) && bodyFits(entry, one)) {
      if (!fits(queue, entry, one, undefined)) return () => whyUnfit(queue, entry, one);
      next++;
    } else if (!mayLack(entry)) {
      return () => breach("browse", `the ${from} ${nameOf(queue, entry)}`, one ? `message ${one.id}` : "the end");
    }
  }
  const extra = shown[next];
  return extra ? () => breach("browse", `no more ${from} messages`, `message ${extra.id}`) : [queue];
}

function entriesIn(queue: Queue, from: State): Entry[] {
  if (from === "ready") return readyEntries(queue);
  if (from === "dead") return values(queue.dead);
  return values(queue.delayed, maybeDelayed(queue)).sort((a, b) => a.message.serial - b.message.serial);
}
