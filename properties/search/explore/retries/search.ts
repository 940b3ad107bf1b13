// The spec judges answers, so this search offers it every answer to every call, and follows those that it accepts.
// It goes breadth first, so the first violation is at the end of a shortest path.
import { spec } from "../../../../model/index.js";
import { UsageError } from "../../../common/exit.js";
import type { Tally } from "../search.js";
import { atTick, factsAfter } from "./facts.js";
import { brokenBy, isInOneState, RETRY_INVARIANTS } from "./invariants.js";
import { keyOf, type Path, type Position } from "./position.js";
import { describeExchange, openingOf, type Question, questionsIn, type RetryBounds } from "./questions.js";

export interface RetryExploration extends Tally {
  /** Answers that break an invariant, and that the spec refused. */
  readonly refused: number;
  readonly counterexample?: { readonly promise: string; readonly path: readonly string[] };
}

export interface RetrySettings {
  /** In place of the spec's own. */
  readonly movesOf?: typeof spec.movesOf;
  readonly onProgress?: (tally: Tally) => void;
}

const MOST_STATES = 2 ** 21;
// The search of the lanes covers the `redelivered` flag.
const RULES: spec.Rules = { ...spec.VARQ_RULES, redelivered: false };

export function exploreRetries(bounds: RetryBounds, settings: RetrySettings = {}): RetryExploration {
  return new RetrySearch(bounds, settings.movesOf ?? spec.movesOf).run(settings.onProgress);
}

class RetrySearch {
  private readonly seen = new Set<string>();
  private next: Position[] = [];
  private transitions = 0;
  private refused = 0;
  /** It also serves as the moment of a call, and as the id of a publish. */
  private depth = 0;
  private counterexample: RetryExploration["counterexample"];

  constructor(
    private readonly bounds: RetryBounds,
    private readonly movesOf: typeof spec.movesOf,
  ) {}

  run(onProgress: RetrySettings["onProgress"]): RetryExploration {
    const tally = (): Tally => ({ states: this.seen.size, transitions: this.transitions, depth: this.depth });
    this.reach({ queue: spec.EMPTY, facts: [], tick: 0, isOpen: true, path: undefined });
    while (this.next.length > 0) {
      const level = this.next;
      this.next = [];
      this.depth++;
      for (const position of level) {
        onProgress?.(tally());
        this.expand(position);
        const { counterexample, refused } = this;
        if (counterexample) return { ...tally(), refused, counterexample };
      }
    }
    return { ...tally(), depth: this.depth - 1, refused: this.refused };
  }

  private expand(from: Position): void {
    const { queue, facts, tick, path } = from;
    const after = (step: string): Path => ({ step: () => step, before: path });
    if (!from.isOpen) {
      // Skip the last move of a list: it checks for missing messages, and this list is not complete yet.
      const mayBegin = (received: readonly spec.Received[]): boolean =>
        follow(queue, this.movesFor({ op: "list" }, { outcome: "done", received }).slice(0, -1)).length > 0;
      this.ask(from, openingOf(facts, this.bounds, mayBegin));
      return;
    }
    for (const question of questionsIn(facts, tick, this.depth, this.bounds)) this.ask(from, question);
    for (let to = 0; to < this.bounds.ticks; to++) {
      if (to !== tick) this.reach({ ...from, tick: to, path: after(`the clock goes to ${to}`) });
    }
    for (const by of ["close", "power"] as const) {
      const kept = by === "close" ? factsAfter(facts, { op: "flush" }, { outcome: "done" }, tick) : facts;
      for (const stopped of spec.stop(queue, { by }, RULES)) {
        this.reach({ queue: stopped, facts: kept, tick, isOpen: false, path: after(`stop by ${by}`) });
      }
    }
  }

  private ask(from: Position, { call, answers }: Question): void {
    const { facts, tick } = from;
    let isAnswered = false;
    for (const given of answers) {
      // An open is listed with no clock, so that expired messages and due times can be seen.
      const answer = { outcome: "done", clock: from.isOpen ? { from: tick, to: tick } : undefined, ...given } as const;
      const queues = follow(from.queue, this.movesFor(call, answer));
      const broken = brokenBy(facts, call, answer, tick);
      if (broken && queues.length === 0) this.refused++;
      for (const queue of queues) {
        const path = { step: () => describeExchange(call, given), before: from.path };
        isAnswered = true;
        if (broken) this.fail(broken, path);
        else if (call.op === "browse") this.transitions++;
        else this.reach({ queue, facts: factsAfter(facts, call, answer, tick), tick, isOpen: true, path });
      }
    }
    if (!isAnswered) this.fail(RETRY_INVARIANTS.answerable, { step: () => call.op, before: from.path });
  }

  private movesFor(call: spec.Call, answer: spec.Answer): spec.Move[] {
    return this.movesOf({ call, answer, startedAt: this.depth, endedAt: this.depth }, RULES);
  }

  private reach(reached: Position): void {
    const { tick, isOpen, path } = reached;
    const facts = isOpen ? atTick(reached.facts, tick) : reached.facts;
    this.transitions += Number(path !== undefined);
    if (facts.some(({ status }) => status.attempts > this.bounds.attempts)) return;
    if (facts.reduce((sum, { earlier }) => sum + earlier.length, 0) > this.bounds.unflushed) return;
    const queue = isOpen ? spec.passTime(reached.queue, { from: tick, to: tick }) : reached.queue;
    const position = { ...reached, queue, facts };
    if (this.seen.size === this.seen.add(keyOf(position)).size) return;
    if (isOpen && !isInOneState(facts, queue)) this.fail(RETRY_INVARIANTS.oneState, path);
    if (this.seen.size > MOST_STATES) throw new UsageError(`There are over ${MOST_STATES} states. Lower the bounds.`);
    this.next.push(position);
  }

  private fail(promise: string, last: Path | undefined): void {
    const path: string[] = [];
    for (let at = last; at; at = at.before) path.unshift(at.step());
    this.counterexample ??= { promise, path };
  }
}

/** The states of the spec that the moves lead to. None if it refuses them. */
function follow(queue: spec.Queue, moves: readonly spec.Move[]): readonly spec.Queue[] {
  let queues = [queue];
  for (const move of moves) {
    const before = queues;
    queues = [];
    for (const one of before) {
      const moved = move(one);
      if (typeof moved !== "function") queues.push(...moved);
    }
  }
  return queues;
}
