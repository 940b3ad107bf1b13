import { rmSync } from "node:fs";
import type { FileSystem } from "../../disk/recorded/replica.js";
import type { Counts } from "../../drivers/engine/result.js";
import type { Unjudged } from "../../drivers/subject.js";
import { PROMISES } from "../../drivers/target/broken.js";
import type { Terms } from "../../drivers/target/contract.js";
import { whyNoFileLimit } from "../../drivers/target/host/file-limit.js";
import type { Hosts } from "../../drivers/target/host/hosts.js";
import { whyNoStrace } from "../../drivers/target/host/strace.js";
import type { Trace } from "../../trace/schema.js";
import { Attempt, type Sweep } from "./attempt.js";
import { stepAt } from "./crashes.js";
import type { Story } from "./story.js";
import { fitted, type Lacks, termsFor } from "./terms.js";

export const SHRINKING: Sweep = { images: 100, ms: 3000 };
const TRIES = 3;
const RACE_TRIES = { fewest: 5, most: 40 };
/** While a hang is shrunk, a call has hung once it takes this many times the slowest one that finished. */
const HANG_FACTOR = 4;
const SHORTEST_HANG_MS = 200;

const hasOverlap = ({ steps }: Trace): boolean => steps.some((step) => "await" in step && step.await === false);

export interface Tried {
  readonly story: Story;
  readonly counts: Counts;
  readonly unjudged: Unjudged[];
  readonly hasShared: boolean;
  readonly hasDiverged: boolean;
}

/** Runs attempts, and chooses each one's directory, timeout, and whether it reuses processes. */
export class Trials {
  readonly #lacks: Lacks = { strace: whyNoStrace(), fileLimit: whyNoFileLimit() };
  #isFresh = false;
  #slowestCallMs = 0;

  constructor(
    private readonly hosts: Hosts,
    private readonly terms: Terms,
    private readonly fs: FileSystem | undefined,
    private readonly notes: string[],
  ) {}

  /**
   * For speed, one process opens queue after queue. A correct queue need not support that, so a failure is excused if
   * it always happens in reused processes and never in new ones. A race could do that by chance, so it is never
   * excused.
   */
  async confirmed(trace: Trace, sweep: Sweep): Promise<Tried> {
    const first = await this.attempt(trace, sweep);
    const { failure } = first.story;
    if (!failure || !first.hasShared || hasOverlap(trace)) return first;
    const [shorter, again] = [cutShort(trace, first.story), { ...SHRINKING, seeking: failure }];
    for (let tries = 0; tries < TRIES; tries++) {
      if ((await this.attempt(shorter, again, undefined, true)).story.failure) return first;
      if (!(await this.attempt(shorter, again, undefined, false)).story.failure) return first;
    }
    this.#isFresh = true;
    const problem = `${failure.promise}: ${failure.actual.split("\n")[0]}`;
    this.notes.push(`The target fails only when one process opens it twice, so each open had a new one. ${problem}`);
    return this.attempt(trace, sweep);
  }

  /** Races vary between runs, so a trace with overlapping calls is replayed until it fails, for about `ms`. */
  async insisting(trace: Trace, ms: number, play: () => Promise<Tried>): Promise<Tried> {
    const endMs = performance.now() + ms;
    let tried = await play();
    const mayDiffer = (): boolean => tried.hasDiverged || (hasOverlap(trace) && !tried.story.failure);
    const most = (): number => (performance.now() < endMs ? RACE_TRIES.most : RACE_TRIES.fewest);
    for (let tries = 1; tries < most() && mayDiffer(); tries++) tried = await play();
    return tried;
  }

  /** A race must fail twice, or shrinking would drift to a trace that hardly ever does. */
  async steady(trace: Trace, sweep: Sweep): Promise<Tried> {
    if (!hasOverlap(trace)) return this.attempt(trace, sweep);
    const first = await this.attempt(trace, sweep);
    return first.story.failure ? this.attempt(trace, { ...sweep, explains: true }) : first;
  }

  async attempt(
    given: Trace,
    sweep: Sweep,
    fs: FileSystem | undefined = this.fs ?? given.fs,
    isFresh: boolean = this.#isFresh,
  ): Promise<Tried> {
    const [hosts, terms] = [this.hosts, termsFor(given, this.terms)];
    const [counts, unjudged]: [Counts, Unjudged[]] = [{ steps: 0 }, []];
    const trace = fitted(given, terms, this.#lacks, unjudged);
    const hurried = Math.max(SHORTEST_HANG_MS, Math.ceil(HANG_FACTOR * this.#slowestCallMs));
    const isHurried = sweep.seeking?.promise === PROMISES.hangs && !isFresh && this.#slowestCallMs > 0;
    const timeoutMs = Math.min(terms.timeoutMs, isHurried ? hurried : Infinity);
    const [root, seen] = [hosts.newPath("run"), { slowestCallMs: this.#slowestCallMs, hasShared: false }];
    const attempt = new Attempt({ trace, hosts, terms, root, isFresh, timeoutMs, counts, seen }, fs ?? "posix", sweep);
    const story = await attempt.run().finally(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));
    this.#slowestCallMs = seen.slowestCallMs;
    const { hasDiverged, unjudged: doubts } = attempt.doubts;
    if (hasDiverged) counts["crashes not rebuilt, as racing writes had no known order"] = 1;
    return { story, counts, unjudged: [...unjudged, ...doubts], hasShared: seen.hasShared, hasDiverged };
  }
}

/** Without the steps that the last crash kept from running. */
export function cutShort(trace: Trace, { strikes }: Story): Trace {
  const last = strikes.at(-1);
  if (!last) return trace;
  const firstUnrun = Math.min(
    Math.max(stepAt(last.recorder, last.point), strikes.at(-2)?.stepIndex ?? 0) + 1,
    last.stepIndex,
  );
  return { ...trace, steps: trace.steps.toSpliced(firstUnrun, last.stepIndex - firstUnrun) };
}
