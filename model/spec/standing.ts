// A message's attempts, due time and burial. Changes to these become durable when acks do.
import type { Received, Span } from "./calls.js";

export interface Standing {
  /** Bounds on the deliveries that the queue has counted. They differ until an answer gives the count. */
  readonly fewest: number;
  readonly most: number;
  /** Set by a delay, and cleared by the next delivery. */
  readonly due?: Span | undefined;
  /** The clock may have reached `due`. It may then stay ready, even if the clock goes back. */
  readonly mayBeDue?: boolean | undefined;
  /** Given if it is dead. */
  readonly reason?: string | undefined;
}

/** The changes to a standing, newest first. `at` is a position in the history, not a clock time. */
export interface Change {
  readonly before: Standing;
  readonly at: number;
  readonly earlier: Change | undefined;
}

export const FRESH: Standing = { fewest: 0, most: 0 };

export const counted = ({ fewest, most }: Standing, more = 0): Standing => ({
  fewest: fewest + more,
  most: most + more,
});

export const isWithin = (ms: number, { from, to }: Span): boolean => ms >= from && ms <= to;

export const later = ({ from, to }: Span, ms: number): Span => ({ from: from + ms, to: to + ms });

export const sameSpan = (a: Span | undefined, b: Span | undefined): boolean => a?.from === b?.from && a?.to === b?.to;

export const sameStanding = (a: Standing, b: Standing | undefined): boolean =>
  a.fewest === b?.fewest &&
  a.most === b.most &&
  a.mayBeDue === b.mayBeDue &&
  a.reason === b.reason &&
  sameSpan(a.due, b.due);

export function sameChanges(one: Change | undefined, other: Change | undefined): boolean {
  for (let [a, b] = [one, other]; a !== b; [a, b] = [a.earlier, b.earlier]) {
    if (a === undefined || b === undefined || a.at !== b.at || !sameStanding(a.before, b.before)) return false;
  }
  return true;
}

/**
 * The standings that a crash may leave, newest first. A crash may undo any change from `durableAt` on, but loses at
 * most one delivery from the count. With `mayForget` (a failing disk) it may lose all but the first.
 */
export function undone(now: Standing, changes: Change | undefined, durableAt: number, mayForget: boolean): Standing[] {
  const found = [now];
  for (let change = changes; change && change.at >= durableAt; change = change.earlier) {
    if (mayForget || change.before.most >= now.fewest - 1) found.push(change.before);
  }
  return mayForget ? found.map((one) => ({ ...one, fewest: Math.min(one.fewest, 1) })) : found;
}

export function standingFits(standing: Standing, { attempts, state = "ready", dueAt, reason }: Received): boolean {
  const { fewest, most, due } = standing;
  if (attempts !== undefined && !(attempts > fewest && attempts <= most + 1)) return false;
  if (standing.reason !== undefined) return state === "dead" && (reason ?? standing.reason) === standing.reason;
  if (state === "ready") return due === undefined || standing.mayBeDue === true;
  return state === "delayed" && due !== undefined && (dueAt === undefined || isWithin(dueAt, due));
}

/** Narrows `standings` to what `received` shows. The delivery itself is not counted yet. */
export function narrowed(standings: readonly Standing[], received: Received): Standing {
  const { attempts, state, dueAt } = received;
  const fitting = standings.filter((one) => standingFits(one, received));
  const least = (of: (one: Standing) => number): number => fitting.reduce((a, b) => Math.min(a, of(b)), Infinity);
  const fewest = attempts === undefined ? least((one) => one.fewest) : attempts - 1;
  const most = attempts === undefined ? -least((one) => -one.most) : attempts - 1;
  if (state === "dead") return { fewest, most, reason: fitting[0]?.reason };
  if (fitting.every((one) => one.due === undefined)) return { fewest, most };
  const [from, to] = [least((one) => one.due?.from ?? Infinity), -least((one) => -(one.due?.to ?? 0))];
  const due = { from: dueAt ?? from, to: dueAt ?? to };
  return { fewest, most, due, mayBeDue: state !== "delayed" || fitting.some((one) => one.mayBeDue) };
}

export function describeStanding({ fewest, most, due, reason }: Standing): string {
  const attempts = `${fewest === most ? most : `${fewest} to ${most}`} earlier attempts`;
  if (reason !== undefined) return `${attempts}, dead with the reason ${JSON.stringify(reason.slice(0, 40))}`;
  return due ? `${attempts}, due at ${describeSpan(due)}` : attempts;
}

export const describeSpan = ({ from, to }: Span): string => (from === to ? `${from}` : `${from} to ${to}`);
