// Checks a history against the spec. It keeps every state of the spec that explains the answers so far, and a promise
// is broken when none is left.
import {
  type Answer,
  type Breach,
  type Call,
  EMPTY,
  movesOf,
  type Queue,
  type Rules,
  type Stop,
  stop,
} from "../../model/spec/index.js";
import { BodyIndex } from "./bodies.js";
import type { Event, History } from "./events.js";
import { MOST_STATES, type Pending, type Possibility, Search } from "./search.js";

export type Verdict =
  | { readonly kind: "holds" }
  /** `key` is that of the call whose answer cannot be explained. */
  | { readonly kind: "broken"; readonly breach: Breach; readonly key: number }
  | { readonly kind: "unjudged"; readonly why: string };

const CUT_OFF: Answer = { outcome: "cutOff" };

export class Checker {
  verdict: Verdict = { kind: "holds" };
  private possibilities: readonly Possibility[] = [{ queue: EMPTY, nextTurn: 0, early: [] }];
  private hasDropped = false;
  private bodies = new BodyIndex();
  /** Events by their position in the history. Each waits here until all calls that started before it have answers. */
  private waiting = new Map<number, Event>();
  private added = 0;
  private judged = 0;
  /** The moment at which each call with no answer yet started, by key. */
  private starts = new Map<number, number>();
  /** By the moment at which their call started. */
  private answers = new Map<number, { readonly answer: Answer; readonly endedAt: number }>();
  /** The calls in flight at the event being judged: all by key, the ordered ones by turn, and the rest by key. */
  private inFlight = new Map<number, Pending>();
  private inTurn = new Map<number, Pending>();
  private unordered = new Map<number, Pending>();
  private turns = 0;

  constructor(private readonly rules: Rules) {}

  /** The states that the queue may be in, if no call is in flight. */
  get states(): Queue[] {
    return this.possibilities.map(({ queue }) => queue);
  }

  /** An independent copy. The messages are shared, not copied. */
  fork(): Checker {
    const copy: Checker = Object.assign(new Checker(this.rules), this);
    copy.waiting = new Map(this.waiting);
    copy.starts = new Map(this.starts);
    copy.answers = new Map(this.answers);
    copy.inFlight = new Map(this.inFlight);
    copy.inTurn = new Map(this.inTurn);
    copy.unordered = new Map(this.unordered);
    return copy;
  }

  add(event: Event): Verdict {
    if (this.verdict.kind !== "holds") return this.verdict;
    if (event.kind === "stop") {
      for (const key of [...this.starts.keys()]) this.add({ kind: "end", key, ...CUT_OFF });
    } else if (event.kind === "start") {
      const { key, call } = event;
      this.starts.set(key, this.added);
      if (call.op === "publish" && !this.rules.numbered) for (const message of call.messages) this.bodies.add(message);
    } else {
      const startedAt = this.starts.get(event.key);
      if (startedAt === undefined) throw new RangeError(`Call ${event.key} ends, but it is not in flight.`);
      this.starts.delete(event.key);
      this.answers.set(startedAt, { answer: event, endedAt: this.added });
    }
    this.waiting.set(this.added++, event);
    while (this.verdict.kind === "holds" && this.judged < this.added && this.judgeNext()) {
      this.waiting.delete(this.judged++);
    }
    return this.verdict;
  }

  private judgeNext(): boolean {
    const event = this.waiting.get(this.judged) as Event;
    if (event.kind === "start") return this.start(event.key, event.call);
    if (event.kind === "stop") this.stop(event);
    else this.finish(event.key);
    return true;
  }

  private start(key: number, call: Call): boolean {
    const { rules, bodies, judged: startedAt } = this;
    const ending = this.answers.get(startedAt);
    if (ending === undefined) return false;
    this.answers.delete(startedAt);
    let { answer } = ending;
    if (answer.outcome === "refused") return true;
    if (!rules.numbered && answer.received) {
      answer = { ...answer, received: answer.received.map((one) => bodies.identify(one)) };
    }
    const exchange = { call, answer, startedAt, endedAt: ending.endedAt };
    const hasTurn = rules.callOrder && call.op !== "ack" && !(call.op === "fetch" && call.waits);
    const isUnanswered = answer.outcome !== "done" && call.op !== "purge" && !(hasTurn && call.op === "requeue");
    const isEager = isUnanswered || call.op === "publish" || call.op === "ack" || call.op === "flush";
    const turn = hasTurn ? this.turns++ : undefined;
    const pending = { key, exchange, moves: movesOf(exchange, rules), turn, isEager };
    this.inFlight.set(key, pending);
    if (turn !== undefined) this.inTurn.set(turn, pending);
    else if (isEager) this.finish(key);
    else this.unordered.set(key, pending);
    return true;
  }

  private finish(key: number): void {
    const pending = this.inFlight.get(key);
    if (pending === undefined) return;
    const search = new Search(this.inTurn, this.unordered);
    const reached = search.reach(this.possibilities, pending);
    this.inFlight.delete(key);
    if (pending.turn === undefined) this.unordered.delete(key);
    else this.inTurn.delete(pending.turn);
    this.hasDropped ||= search.hasDropped;
    const { objection } = search;
    if (reached.length > 0) this.possibilities = reached;
    else if (objection && !this.hasDropped)
      this.verdict = { kind: "broken", breach: objection.why(), key: objection.key };
    else this.verdict = { kind: "unjudged", why: `the queue may be in over ${MOST_STATES} states, too many to follow` };
  }

  private stop(how: Stop): void {
    const search = new Search(this.inTurn, this.unordered);
    const found: Possibility[] = [];
    for (const possibility of this.possibilities) {
      for (const queue of stop(possibility.queue, how, this.rules)) {
        this.hasDropped ||= found.length >= MOST_STATES;
        if (found.length >= MOST_STATES) break;
        found.push({ ...possibility, queue });
      }
    }
    this.possibilities = search.narrow(found);
  }
}

export function judge(history: History, rules: Rules): Verdict {
  const checker = new Checker(rules);
  for (const event of history) checker.add(event);
  return checker.verdict;
}
