// Searches the orders in which calls may have taken effect. A call is applied as late as possible: when it ends, or
// when a call that ends depends on it. So only overlapping calls are tried in more than one order.
import { type Exchange, isSame, type Move, type Objection, type Queue } from "../../model/spec/index.js";

/** States past this many are dropped. After that, an answer that no kept state explains is unjudged, not wrong. */
export const MOST_STATES = 1000;
const MOST_TRIES = 50 * MOST_STATES;

export interface Pending {
  readonly key: number;
  readonly exchange: Exchange;
  readonly moves: readonly Move[];
  /** It comes after every call with a lower turn. Undefined if it has no place in the order of calls. */
  readonly turn: number | undefined;
  /** It is safe to apply this call at once: doing so rules out no outcome. */
  readonly isEager: boolean;
}

/** A state of the queue, and which of the calls in flight it reflects. */
export interface Possibility {
  readonly queue: Queue;
  readonly nextTurn: number;
  /** The keys of the calls with no turn that have taken effect, in rising order. */
  readonly early: readonly number[];
}

/** Keeps each possibility once. */
class Distinct {
  readonly all: Possibility[] = [];
  private readonly byOutline = new Map<string, Queue[]>();

  add(possibility: Possibility): boolean {
    const { queue, nextTurn, early } = possibility;
    const outline = `${nextTurn} ${early} ${queue.line?.size} ${queue.absent?.size} ${queue.unacked?.value.message.serial}`;
    const alike = this.byOutline.get(outline) ?? [];
    if (alike.some((other) => isSame(other, queue))) return false;
    this.byOutline.set(outline, [...alike, queue]);
    this.all.push(possibility);
    return true;
  }
}

export class Search {
  hasDropped = false;
  /** The objection from the order that applied the most calls before it failed. */
  objection: { readonly key: number; readonly why: Objection; readonly depth: number } | undefined;

  constructor(
    private readonly inTurn: ReadonlyMap<number, Pending>,
    private readonly unordered: ReadonlyMap<number, Pending>,
  ) {}

  /** The possibilities in which `goal` has taken effect. */
  reach(from: readonly Possibility[], goal: Pending): Possibility[] {
    const hasArrived = ({ nextTurn, early }: Possibility): boolean =>
      goal.turn === undefined ? early.includes(goal.key) : nextTurn > goal.turn;
    const arrived: Possibility[] = [];
    let tries = 0;
    for (let [level, depth] = [from, 0]; level.length > 0; depth++) {
      const next: Possibility[] = [];
      for (const possibility of level) {
        if (hasArrived(possibility)) arrived.push(possibility);
        else if (level.length > 1 && ++tries > MOST_TRIES) this.hasDropped = true;
        else {
          for (const call of this.choices(possibility, goal)) {
            next.push(...this.apply(possibility, call, call === goal || call.turn !== undefined ? depth : -1));
          }
        }
      }
      level = this.narrow(next);
    }
    const forget = (one: Possibility): Possibility => ({ ...one, early: one.early.filter((key) => key !== goal.key) });
    return this.narrow(goal.turn === undefined ? arrived.map(forget) : arrived);
  }

  narrow(possibilities: Possibility[]): Possibility[] {
    if (possibilities.length <= 1) return possibilities;
    const distinct = new Distinct();
    for (const possibility of possibilities) {
      if (distinct.all.length === MOST_STATES) this.hasDropped = true;
      else distinct.add(possibility);
    }
    return distinct.all;
  }

  private choices({ nextTurn, early }: Possibility, goal: Pending): Pending[] {
    if (goal.isEager && goal.turn === undefined) return [goal];
    const first = this.inTurn.get(nextTurn);
    if (first?.isEager) return [first];
    const others = [...this.unordered.values()].filter(({ key }) => !early.includes(key));
    return first ? [first, ...others] : others;
  }

  private apply(from: Possibility, call: Pending, depth: number): Possibility[] {
    const early = call.turn === undefined ? [...from.early, call.key].sort((a, b) => a - b) : from.early;
    const nextTurn = call.turn === undefined ? from.nextTurn : call.turn + 1;
    let reached: Possibility[] = [{ queue: from.queue, nextTurn, early }];
    for (const move of call.moves) {
      const next: Possibility[] = [];
      let why: Objection | undefined;
      for (const { queue } of reached) {
        const result = move(queue);
        if (typeof result === "function") why ??= result;
        else for (const after of result) next.push({ queue: after, nextTurn, early });
      }
      if (next.length === 0) {
        if (why && depth > (this.objection?.depth ?? -1)) this.objection = { key: call.key, why, depth };
        return next;
      }
      reached = this.narrow(next);
    }
    return reached;
  }
}
