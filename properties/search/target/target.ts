import { rmSync } from "node:fs";
import { stat } from "node:fs/promises";
import { basename, join } from "node:path";
import { z } from "zod";
import { UsageError } from "../../common/exit.js";
import { digestOf, writeImage } from "../../disk/recorded/image.js";
import { type FileSystem, QUEUE } from "../../disk/recorded/replica.js";
import {
  addCounts,
  type Counts,
  type Failure,
  type Row,
  type RunResult,
  type RunSettings,
} from "../../drivers/engine/result.js";
import type { Outcome, Replay, Subject, Unjudged } from "../../drivers/subject.js";
import { notesOn, rulesOf, type Terms, termsSchema, type Waiver } from "../../drivers/target/contract.js";
import { Hosts } from "../../drivers/target/host/hosts.js";
import { describeHistory, historyOf } from "../../drivers/target/judge.js";
import type { Trace } from "../../trace/schema.js";
import { explain } from "./explain.js";
import { Runs } from "./run.js";
import { sightsOf } from "./sights.js";
import { termsFor } from "./terms.js";
import { cutShort, SHRINKING, Trials, type Tried } from "./trials.js";

const REPLAY = { images: 2000, ms: 60_000, explains: true };
const RACE_REPLAY_MS = 10_000;
/** The budget for checking whether a failure can also happen on ext4. */
const SECOND_OPINION = { images: 200, ms: 4000 };
/** The fields of a row that only the engine has, left empty for a target. */
const UNSEEN: Omit<Row, "stepIndex" | "note"> = {
  handovers: [],
  sizeOf: () => 0,
  memoryLimit: 0,
  io: { reads: 0, writes: 0, syncs: 0 },
  modelReads: { body: 0, index: 0 },
  delivered: [],
};

const DIVERGED: Unjudged = {
  reason: "A crash could not be rebuilt: calls that raced, or that a kill cut off, left the order of writes unknown.",
  wayOut: "Replay the trace again.",
};

export interface TargetOptions {
  readonly fs?: FileSystem | undefined;
  /** Waivers in addition to the target's own, for the traces that are generated. */
  readonly waive?: readonly Waiver[] | undefined;
}

/** Loads someone's queue for checking. A file that is missing, will not load or is no target gives a `UsageError`. */
export async function openTarget(file: string, { fs, waive = [] }: TargetOptions = {}): Promise<Target> {
  const found = await stat(file).catch((error: Error) => {
    throw new UsageError(`${file}: cannot be read: ${error.message}`);
  });
  if (!found.isFile())
    throw new UsageError(`${file}: a target is a TypeScript or JavaScript file, and this is no file.`);
  const hosts = new Hosts(file);
  try {
    await hosts.giveBack(await hosts.take({ isRecorded: false, isNew: true }));
    const terms = termsSchema.safeParse(hosts.declared);
    if (terms.success) return new Target(basename(file), hosts, terms.data, fs, [...waive]);
    const known = Object.keys(termsSchema.shape).join(", ");
    throw new UsageError(
      `a declaration is wrong:\n${z.prettifyError(terms.error)}\nApart from open(), a target may declare: ${known}.`,
    );
  } catch (error) {
    await hosts.close();
    throw error instanceof UsageError ? new UsageError(`${file}: ${error.message}`) : error;
  }
}

export function requireTarget(trace: Trace, file: string, target: string | undefined): void {
  if (trace.target === undefined || target !== undefined) return;
  throw new UsageError(
    `${file}: this trace is of the target ${JSON.stringify(trace.target)}. Give its file with --target.`,
  );
}

/** Someone's queue under test. Make one call at a time. */
export class Target implements Subject {
  /** What the reader of a report must be told. Runs may add to it. */
  readonly notes: string[];
  readonly #trials: Trials;
  /**
   * The last crash image saved. It is removed when the next is, since a target with random file contents gives a new
   * one each time.
   */
  #image: string | undefined;
  readonly #runs = new Runs();
  readonly #onExt4 = new Map<string, string>();

  constructor(
    readonly name: string,
    private readonly hosts: Hosts,
    private readonly terms: Terms,
    private readonly fs: FileSystem | undefined,
    private readonly waives: Waiver[],
  ) {
    this.notes = [
      ...notesOn(termsFor({ waives }, terms)),
      ...(fs === "ext4" ? ["Power loss did only what it can on ext4."] : []),
    ];
    this.#trials = new Trials(hosts, terms, fs, this.notes);
  }

  /** Runs a trace of each kind, so that a run that holds has tried all that is not waived. */
  async runSeed(seed: number, signal?: AbortSignal): Promise<Outcome> {
    const [counts, unjudged]: [Counts, Unjudged[]] = [{}, []];
    const traces = this.#runs.tracesOf(seed, termsFor({ waives: this.waives }, this.terms));
    for (let next = traces.next(); !next.done && !signal?.aborted; ) {
      const [steps, sweep] = next.value;
      const whole: Trace = {
        version: 1,
        seed: seed % 10_000,
        target: this.name,
        ...(this.fs && { fs: this.fs }),
        ...(this.waives.length > 0 && { waives: this.waives }),
        steps,
      };
      const tried = await this.#trials.confirmed(whole, sweep);
      addCounts(counts, tried.counts);
      unjudged.push(...tried.unjudged);
      if (tried.story.failure) return this.#outcome({ ...tried, counts }, whole, true);
      next = traces.next(tried);
    }
    return { counts, unjudged, notes: this.notes };
  }

  async replay(trace: Trace, { seeking, out }: Omit<Replay, "signal">): Promise<Outcome> {
    const trials = this.#trials;
    if (out === undefined) return this.#outcome(await trials.steady(trace, { ...SHRINKING, seeking }), trace);
    const tried = await trials.insisting(trace, SHRINKING.ms, () =>
      trials.attempt(trace, { ...SHRINKING, seeking, explains: true }),
    );
    return this.#explained(tried, trace, out);
  }

  /** A replay for a person, which tries every image. */
  async run(trace: Trace, { onRow, isWatched }: RunSettings = {}): Promise<RunResult & Outcome> {
    this.notes.push(...notesOn(termsFor(trace, this.terms)).filter((note) => !this.notes.includes(note)));
    const tried = await this.#trials.insisting(trace, RACE_REPLAY_MS, () => this.#trials.confirmed(trace, REPLAY));
    const { failure, notes } = tried.story;
    const rows = failure ? failure.stepIndex + 1 : trace.steps.length;
    // One more if all held, to keep the closing checks out of the last step.
    const sights = isWatched
      ? sightsOf(tried.story, rulesOf(termsFor(trace, this.terms)), failure ? rows : rows + 1)
      : [];
    for (let stepIndex = 0; stepIndex < rows; stepIndex++)
      onRow?.({ ...UNSEEN, stepIndex, note: notes.get(stepIndex) ?? "", sight: sights[stepIndex] });
    if (tried.hasDiverged) tried.unjudged.push(DIVERGED);
    return { ...(await this.#explained(tried, trace)), failure };
  }

  close(): Promise<void> {
    return this.hosts.close();
  }

  #outcome({ story, counts, unjudged }: Tried, trace: Trace, cuts = false): Outcome {
    const { failure, entries } = story;
    if (!failure) return { counts, unjudged, notes: this.notes };
    const kept = cuts ? cutShort(trace, story) : trace;
    const stepIndex = failure.stepIndex - (trace.steps.length - kept.steps.length);
    return {
      counts,
      notes: this.notes,
      finding: { trace: kept, failure: { ...failure, stepIndex } },
      explanation: explain(story, trace).join("\n") || undefined,
      history: describeHistory(historyOf(entries)),
    };
  }

  async #explained(tried: Tried, trace: Trace, out?: string): Promise<Outcome> {
    const outcome = this.#outcome(tried, trace);
    const { failure, strikes } = tried.story;
    const last = strikes.at(-1);
    if (!failure || !last) return outcome;
    const lines = [outcome.explanation];
    if (last.left.fileSystem === "posix" && strikes.some(({ loss }) => loss))
      lines.push(await this.#tryOnExt4(trace, failure));
    if (out !== undefined) {
      const place = join(out, `image-${digestOf(last.left).slice(0, 8)}`);
      if (this.#image !== undefined) rmSync(this.#image, { recursive: true, force: true });
      this.#image = place;
      writeImage(last.left, place);
      lines.push(`What the crash left is in ${join(place, QUEUE)}`);
    }
    return { ...outcome, explanation: lines.join("\n") };
  }

  async #tryOnExt4(trace: Trace, failure: Failure): Promise<string> {
    const key = JSON.stringify(trace);
    if (!this.#onExt4.has(key)) {
      const sweep = { ...SECOND_OPINION, seeking: { ...failure, crash: undefined } };
      const { story } = await this.#trials.attempt(trace, sweep, "ext4");
      const not =
        "POSIX allows this crash. The failure did not recur with crashes limited to what ext4 allows (search those with --fs ext4).";
      this.#onExt4.set(
        key,
        story.failure?.promise === failure.promise
          ? "The trace also fails with crashes limited to what ext4 allows."
          : not,
      );
    }
    return this.#onExt4.get(key) as string;
  }
}
