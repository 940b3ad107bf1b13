// What outlives the process. A crash keeps a prefix of the persistent publishes, every confirmed one among them.
// It may undo any ack that is not yet durable, and any such purge, but only as a whole.
import { persistentOf } from "./delivery.js";
import { byId, emptyQueue, type Message, type Messages, type Queue, ready, splitFirstPage } from "./queue.js";
import { type Handover, type Step, step } from "./step.js";

/** The publish of `id` has resolved. Since a crash keeps a prefix, every earlier publish is safe too. */
export function confirm(queue: Queue, id: number): Step {
  return step({ ...queue, unconfirmed: queue.unconfirmed.filter((other) => other > id) });
}

/** Every ack so far has reached the disk. */
export function confirmAcks(queue: Queue): Step {
  return step({ ...queue, undurableAcks: [] });
}

/** The oldest purge in flight has resolved. */
export function confirmPurge(queue: Queue): Step {
  return step({ ...queue, undurablePurges: queue.undurablePurges.slice(1) });
}

export function flush(queue: Queue): Step {
  return step({ ...queue, unconfirmed: [], undurableAcks: [], undurablePurges: [] });
}

/** A clean close, then an open. */
export function restart(queue: Queue, pageEntries: number = queue.pageEntries): Step {
  return recover(livePersistent(queue), queue.parked, pageEntries);
}

/** An unclean stop, then an open that finds `survivors`: one of `crashOutcomes`. */
export function crash(queue: Queue, survivors: readonly number[], pageEntries: number = queue.pageEntries): Step {
  const survives = new Set(survivors);
  const found = maySurvive(queue).filter(({ id }) => survives.has(id));
  const doubted = found.map((message): Message => ({ ...message, redelivered: message.redelivered || "maybe" }));
  return recover(doubted, queue.parked, pageEntries);
}

/**
 * Every message that is not parked is ready again: the first live index page in q3, as gammas, and the rest in delta.
 */
function recover(found: Messages, wereParked: Messages, pageEntries: number): Step {
  const queue = emptyQueue(pageEntries);
  const onDisk = found.map((message) => ({ ...message, inRam: false }));
  const parkedIds = new Set(wereParked.map(({ id }) => id));
  const parked = onDisk.filter(({ id }) => parkedIds.has(id));
  const inLanes = onDisk.filter(({ id }) => !parkedIds.has(id));
  const [q3, delta] = splitFirstPage(queue, inLanes);
  const handovers: Handover[] = [];
  if (q3.length > 0) handovers.push("recovery → q3");
  if (delta.length > 0) handovers.push("recovery → delta");
  return step({ ...queue, q3, delta, parked }, handovers, { body: 0, index: q3.length > 0 ? 1 : 0 });
}

function livePersistent(queue: Queue): Messages {
  return persistentOf(byId(queue.unacked, queue.parked, ready(queue)));
}

/** The messages in at least one outcome of a crash. */
export function maySurvive(queue: Queue): Messages {
  return byId(livePersistent(queue), queue.undurableAcks, ...queue.undurablePurges);
}

/** The messages in every outcome of a crash. */
export function mustSurvive(queue: Queue): Messages {
  const firstUnconfirmed = queue.unconfirmed[0] ?? Infinity;
  return livePersistent(queue).filter(({ id }) => id < firstUnconfirmed);
}

/** Every list of ids that a crash may leave. There are exponentially many, and some may be listed twice. */
export function crashOutcomes(queue: Queue): number[][] {
  let kept = [livePersistent(queue)];
  for (const undone of [...queue.undurableAcks.map((message) => [message]), ...queue.undurablePurges]) {
    kept = kept.concat(kept.map((messages) => byId(messages, undone)));
  }
  return [...queue.unconfirmed, Infinity].flatMap((firstLost) =>
    kept.map((messages) => messages.map(({ id }) => id).filter((id) => id < firstLost)),
  );
}

/** Why `survivors` is not among `crashOutcomes`, without listing those. Undefined if it is. */
export function crashObjection(queue: Queue, survivors: readonly number[]): string | undefined {
  const possible = new Set(maySurvive(queue).map(({ id }) => id));
  const revived = survivors.find((id) => !possible.has(id));
  if (revived !== undefined) return `message ${revived} is back, but was transient, durably removed or never published`;
  const misplaced = survivors.find((id, at) => id <= (survivors[at - 1] ?? -Infinity));
  if (misplaced !== undefined) return `message ${misplaced} is repeated or out of order`;

  // Assume the shortest prefix of publishes that holds the survivors, since it requires the fewest other messages.
  const newest = survivors.at(-1) ?? -Infinity;
  const firstLost = queue.unconfirmed.find((id) => id > newest) ?? Infinity;
  const survives = new Set(survivors);
  const missing = ({ id }: Message): boolean => id < firstLost && !survives.has(id);
  const lost = livePersistent(queue).find(missing);
  if (lost !== undefined) {
    return queue.unconfirmed.includes(lost.id)
      ? `message ${lost.id} is lost, but the later message ${newest} survived`
      : `confirmed message ${lost.id} is lost`;
  }
  const torn = queue.undurablePurges.find((group) => group.some(missing) && group.some(({ id }) => survives.has(id)));
  return torn && `only part of the purge of [${torn.map(({ id }) => id).join(", ")}] took effect`;
}
