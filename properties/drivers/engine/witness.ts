// Records the events of a run on the engine, for the viewer. Used only with `isWatched`.
import { posix } from "node:path";
import type { QueueStats } from "../../../impl/index.js";
import type { spec } from "../../../model/index.js";
import { type Operation, SimulatedMachine } from "../../disk/index.js";
import type { Settled } from "../../promises/calls.js";
import { describeError } from "../../promises/faults.js";
import { isTroubled, messagesIn } from "../../promises/observation.js";
import type { StepOf } from "../../trace/schema.js";
import type { DiskSeen, Moment, Sight } from "../sight.js";
import { answerOf, callOf, type LogEntry } from "./call-log.js";
import type { Lifecycle } from "./lifecycle.js";
import { MOST_FOLLOWED } from "./lockstep.js";
import { SIMULATED_DIRECTORY } from "./read-back.js";
import type { Ending } from "./recovery.js";
import { type CrashStep, crashOf, type Rig, type Watcher } from "./rig.js";

const NAMES: Readonly<Record<string, string>> = { take: "waiting fetch", squeeze: "setMemoryLimit" };
const VERBS: Readonly<Partial<Record<Operation["kind"], string>>> = {
  truncate: "truncation",
  size: "size check",
  remove: "deletion",
  list: "listing",
  makeDirectory: "creation",
  syncDirectory: "sync",
};
const HARMS: Readonly<Record<string, string>> = {
  shortWrite: "was cut short",
  shortRead: "was cut short",
  flippedRead: "gave one wrong bit",
  ENOSPC: "failed with ENOSPC: the disk is full",
};

export class Witness implements Watcher {
  /** Operations are described only at the end of the step, since their outcome is not known when they are recorded. */
  private seen: (Moment | { readonly kind: "operation"; readonly operation: Operation })[] = [];
  private readonly keys = new WeakMap<object, number>();
  private lastKey = 0;
  private readonly askedAt = new WeakMap<CrashStep, number>();
  private stepIndex = 0;
  /**
   * The follower's stats at the last call or step. If they are still current, the lanes have not been compared since.
   */
  private staleStats: QueueStats | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly lifecycle: Lifecycle,
  ) {}

  onCall({ call, isEnd }: LogEntry): void {
    this.staleStats = this.lifecycle.session?.follower.stats;
    if (isEnd) this.end(call, answerOf(call, this.rig.trouble));
    else this.start(call, NAMES[call.kind] ?? call.kind, callOf(call));
  }

  onOpen(open: Settled<unknown>, isEnd: boolean): void {
    if (isEnd) this.end(open, { outcome: open.error ? "failed" : "done" });
    else this.start(open, "open");
  }

  onOperation(operation: Operation): void {
    this.seen.push({ kind: "operation", operation });
  }

  onCrash(step: CrashStep, during: Operation | undefined): void {
    const { machine } = this.rig;
    const crash = crashOf(step);
    const files = (machine instanceof SimulatedMachine ? machine.foresee(crash) : undefined)?.map((fate) => ({
      ...fate,
      path: fate.path && shortPath(fate.path),
      pathAfter: fate.pathAfter && shortPath(fate.pathAfter),
    }));
    const when = during && `during the ${describeOperation(during).text}`;
    this.seen.push({ kind: "crash", by: crash.by, askedAt: this.askedAt.get(step) ?? this.stepIndex, when, files });
  }

  onDamage(path: string, { kind }: Pick<StepOf<"damage">, "kind">): void {
    const harm = { flip: "has one bit flipped", truncate: "is cut short", zero: "is zeroed", delete: "is deleted" };
    this.seen.push({ kind: "damage", text: `\`${shortPath(path)}\` ${harm[kind]}` });
  }

  onRecovery({ checker }: Ending, found?: readonly spec.Received[]): void {
    this.seen.push({ kind: "recovery", before: checker.states[0] as spec.Queue, found });
  }

  /** Returns what was recorded during the step, and starts the next. */
  sight(): Sight {
    const { rig, lifecycle } = this;
    const { session } = lifecycle;
    const { checker: ended, by } = lifecycle.ending();
    const checker = ended.fork();
    if (!session) checker.add({ kind: "stop", by });
    const stats = session?.follower.stats;
    const compared = stats && { stats, isBehind: stats === this.staleStats };
    for (const { crash } of rig.armed) if (!this.askedAt.has(crash)) this.askedAt.set(crash, this.stepIndex);
    const moments = this.seen.map(
      (one): Moment => (one.kind === "operation" ? { kind: "disk", ...describeOperation(one.operation) } : one),
    );
    [this.seen, this.staleStats] = [[], stats];
    this.stepIndex++;
    return {
      moments,
      states: checker.states,
      isRuledOut: checker.verdict.kind === "broken",
      armed: rig.armed.map(({ crash, left }) => ({ by: crashOf(crash).by, left })),
      isDiskFull: rig.freeBytes < Infinity,
      unmodelled: this.whyUnmodelled(),
      compared,
    };
  }

  private whyUnmodelled(): Sight["unmodelled"] {
    const { session } = this.lifecycle;
    if (!session) return "closed";
    if (session.client.calls.length > 0) return "inFlight";
    if (session.follower.lanes) return undefined;
    if (isTroubled(this.rig.trouble)) return "fault";
    return messagesIn(session.client.queue.stats()) > MOST_FOLLOWED ? "large" : "paging";
  }

  private start(settled: object, name: string, call?: spec.Call): void {
    this.keys.set(settled, ++this.lastKey);
    this.seen.push({ kind: "start", key: this.lastKey, name, call });
  }

  private end(settled: Settled<unknown>, answer: spec.Answer): void {
    const { error } = settled;
    const text = error && describeError(error);
    this.seen.push({ kind: "end", key: this.keys.get(settled) as number, answer, error: text });
  }
}

const shortPath = (path: string): string => posix.relative(SIMULATED_DIRECTORY, path) || ".";

function describeOperation({ kind, path, position, bytes, writeThrough, fault, error }: Operation): DiskSeen {
  const span = position === undefined ? "" : `${bytes} bytes at ${position} in `;
  const isDirectory = kind === "list" || kind.endsWith("Directory");
  const what = isDirectory ? `the directory \`${path}\`` : `${span}\`${shortPath(path)}\``;
  const text = `${writeThrough ? "synchronous " : ""}${VERBS[kind] ?? kind} of ${what}`;
  // An error that no fault caused is normal, such as a look for a file that is not there.
  if (error === undefined || fault === undefined) return { text, fault: HARMS[error ?? fault ?? ""] };
  return { text, fault: HARMS[error] ?? `failed with ${error}` };
}
