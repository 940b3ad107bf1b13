import { spec } from "../../../../model/index.js";
import type { Facts } from "./facts.js";

export interface Position {
  readonly queue: spec.Queue;
  readonly facts: Facts;
  readonly tick: number;
  readonly isOpen: boolean;
  /** The newest first. */
  readonly path: Path | undefined;
}

export interface Path {
  readonly step: () => string;
  readonly before: Path | undefined;
}

/** The same for positions that differ only in their ids, and in the moments of their calls. */
export function keyOf({ queue, facts, tick, isOpen }: Position): string {
  const standingKey = ({ fewest, most, due, mayBeDue, reason }: spec.Standing): string =>
    `${fewest}${most}${due ? `${due.from}${due.to}` : ""}${mayBeDue ? "+" : ""}${reason === undefined ? "" : "x"},`;
  let key = `${tick}${+isOpen}${+queue.isTimed}`;
  for (const { id, firstDueAt, deadline, status, mayBeGone, earlier } of facts) {
    key += `|${firstDueAt}${deadline === Infinity ? "" : deadline}${mayBeGone ? "?" : "."}`;
    for (const { state, attempts, dueFrom, dueAt, wasDue } of [status, ...earlier])
      key += `${state[0]}${attempts}${dueFrom}${dueAt}${+wasDue}`;
    const { get } = spec.tree;
    const inSight = [queue.line, queue.floating, queue.delayed, queue.unacked, queue.dead].map((tree) => get(tree, id));
    for (const [place, entry] of [...inSight, get(queue.acked, id)?.entry, get(queue.absent, id)?.entry].entries()) {
      if (entry === undefined) continue;
      key += `/${place}${+entry.optional}${+entry.mayBeDropped}${standingKey(entry.standing)}`;
      for (const other of entry.others ?? []) key += standingKey(other);
      for (let change = entry.changes; change && change.at >= queue.flushedAt; change = change.earlier) {
        key += standingKey(change.before);
      }
    }
  }
  return key;
}
