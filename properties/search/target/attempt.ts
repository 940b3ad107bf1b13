// One run of a trace on a target. A crash with `by` is rebuilt from recorded system calls: the queue is closed, its
// directory is replaced by what the crash would have left, and the steps after it are played on that. The last two such
// crashes are swept, so those steps are played once for each distinct image.
import { digestOf, writeImage } from "../../disk/recorded/image.js";
import { type FileSystem, Replica } from "../../disk/recorded/replica.js";
import type { Failure } from "../../drivers/engine/result.js";
import { Clients } from "../../drivers/target/clients.js";
import { FAILED_SYNCS, FAILED_WRITES } from "../../drivers/target/faults.js";
import { type Played, Player } from "../../drivers/target/player.js";
import { Recorder } from "../../drivers/target/recorder.js";
import { count, type Setup } from "../../drivers/target/stage.js";
import type { Step, StepOf } from "../../trace/schema.js";
import { type Choosing, type Crash, clueOf, everyCrash, oneCrash } from "./crashes.js";
import { Doubts, isUntouched } from "./doubts.js";
import { narrowed } from "./narrow.js";
import { joined, lastStrike, powerLosses, type Story, type Strike, struck, type TargetFailure } from "./story.js";

export interface Sweep {
  readonly images: number;
  /** The sweep stops once this has passed, but not before a few images are tried. */
  readonly ms: number;
  readonly seed?: number | undefined;
  /** Looks for this promise, with crashes like those that broke it. */
  readonly seeking?: TargetFailure | undefined;
  /** Narrow a failing power loss to what matters, since a person will read the report. See narrow.ts. */
  readonly explains?: boolean;
}

type Striking = (crash: Crash) => Story;

const FEWEST_IMAGES = 4;
const FEWEST_EARLIER_IMAGES = 3;

const isRebuilt = (step: Step): boolean => step.op === "crash" && step.by !== undefined;
/**
 * Whether a crash leaves recovery work to do: a power loss that kept only a part, or a kill that left unsynced data.
 */
const leavesMess = ({ loss, left, fates }: Strike): boolean =>
  loss ? !["lost", "kept"].some((whole) => fates.every(({ outcome }) => outcome === whole)) : left.hasUnsynced;

export class Attempt {
  readonly doubts: Doubts;
  /** The images that the last crash may try. It is lowered if an earlier crash is swept too. */
  #images: number;
  #endMs: number | undefined;

  constructor(
    private readonly setup: Setup,
    private readonly fileSystem: FileSystem,
    private readonly sweep: Sweep,
  ) {
    this.doubts = new Doubts(setup);
    this.#images = sweep.images;
  }

  run(): Promise<Story> {
    const { terms, trace } = this.setup;
    const start = { entries: [], failure: undefined, notes: new Map(), output: [], strikes: [] };
    return this.#from(0, start, Replica.empty(this.fileSystem), new Clients(terms, trace.seed ?? 0));
  }

  async #from(from: number, past: Story, image: Replica, clients: Clients): Promise<Story> {
    const { setup, doubts, sweep } = this;
    const { steps } = setup.trace;
    const stepIndex = steps.findIndex((step, index) => index >= from && isRebuilt(step));
    writeImage(image, setup.root);
    if (stepIndex < 0) return doubts.judged(joined(past, await new Player(this.#setupAfter(past), clients).play(from)));

    const recorder = new Recorder(image.clone(), setup.root, from === 0 && setup.terms.waives.includes("creation"));
    const played = await new Player(this.#setupAfter(past), clients, recorder).play(from, stepIndex);
    if (recorder.failedSyncs > 0) count(setup, FAILED_SYNCS);
    if (recorder.failedWrites > 0) count(setup, FAILED_WRITES);
    const whole = await doubts.judged(joined(past, played));
    if (whole.failure || !doubts.isFaithful(recorder, clients)) return whole;

    const step = steps[stepIndex] as StepOf<"crash">;
    const later = steps.slice(stepIndex + 1).filter(isRebuilt).length;
    const isBetweenCalls = setup.terms.waives.includes("midCallKills");
    const like = later === 0 ? sweep.seeking?.crash : sweep.seeking?.earlierCrash;
    const choosing = { step, isBetweenCalls, seed: sweep.seed, like };
    const strike = (crash: Crash) => struck({ ...whole, entries: past.entries }, recorder, crash, stepIndex);
    if (later > 1 || step.seed !== undefined || step.survival) {
      return this.#onwards(strike(oneCrash(recorder, choosing)), clients);
    }
    // A queue that wrote nothing in its directory may keep its files elsewhere, so earlier moments cannot be rebuilt.
    const crashes = isUntouched(recorder) ? [oneCrash(recorder, choosing)] : everyCrash(recorder, choosing);
    if (later === 0) return (await this.#sweptLast(crashes, strike, clients)) ?? whole;
    const messy = await this.#sweptEarlier(crashes, choosing, strike, clients);
    if (messy && (messy.failure || sweep.seed !== undefined || like)) return messy;
    return this.#onwards(strike(oneCrash(recorder, choosing)), clients);
  }

  #onwards(story: Story, clients: Clients): Promise<Story> {
    const { stepIndex, left } = lastStrike(story);
    count(this.setup, "crash images");
    return this.#from(stepIndex + 1, story, left, clients.fork());
  }

  /** Gives a story that fails, or else the last one. */
  async #sweptEarlier(
    crashes: Iterable<Crash>,
    { like }: Choosing,
    strike: Striking,
    clients: Clients,
  ): Promise<Story | undefined> {
    this.#images = Math.ceil(Math.sqrt(this.sweep.images));
    const most = like ? FEWEST_EARLIER_IMAGES : this.sweep.images / this.#images;
    const tried = new Set<unknown>();
    let ended: Story | undefined;
    for (const crash of crashes) {
      if (tried.size >= most || (this.#isLate() && tried.size >= FEWEST_EARLIER_IMAGES)) break;
      const story = strike(crash);
      const last = lastStrike(story);
      // Kills that leave the same files still differ in what is synced.
      const key = crash.loss ? digestOf(last.left) : last.left;
      if (!leavesMess(last) || tried.has(key)) continue;
      tried.add(key);
      ended = await this.#onwards(story, clients);
      if (ended.failure) return { ...ended, failure: { ...ended.failure, earlierCrash: clueOf(crash) } };
    }
    return ended;
  }

  /** Gives a story that fails, or else the first one. */
  async #sweptLast(crashes: Iterable<Crash>, strike: Striking, clients: Clients): Promise<Story | undefined> {
    const { seeking, explains } = this.sweep;
    // While shrinking, try few images: most smaller traces hold, and each would otherwise cost a whole sweep.
    const images = Math.min(this.#images, FEWEST_IMAGES + 2 * (seeking?.crash?.images ?? Infinity));
    const endings = new Map<string, Played>();
    const judged = new Set<string>();
    const replay = async (story: Story) => this.doubts.judged(joined(story, await this.#ending(story, clients)));
    let best: Story | undefined;
    for (const crash of crashes) {
      if (this.#isLate() && judged.size >= FEWEST_IMAGES) break;
      const story = strike(crash);
      const digest = digestOf(lastStrike(story).left);
      const key = `${digest} ${crash.point.seen}`;
      if (judged.has(key)) continue;
      judged.add(key);
      if (!endings.has(digest)) {
        if (endings.size >= images) break;
        endings.set(digest, await this.#ending(story, clients));
      }
      const ended = await this.doubts.judged(joined(story, endings.get(digest) as Played));
      if (ended.failure && (!seeking || ended.failure.promise === seeking.promise)) {
        const told = explains ? await narrowed(ended, (smaller) => replay(strike(smaller))) : ended;
        return { ...told, failure: { ...(told.failure as Failure), crash: clueOf(crash, seeking && endings.size) } };
      }
      if (!best || (ended.failure && !best.failure)) best = ended;
    }
    return best;
  }

  /** Whether the sweep's time is up. The first call starts the clock. */
  #isLate(): boolean {
    this.#endMs ??= performance.now() + this.sweep.ms;
    return performance.now() > this.#endMs;
  }

  /** Plays the steps after the story's last crash. */
  #ending(story: Story, clients: Clients): Promise<Played> {
    const { left, stepIndex } = lastStrike(story);
    count(this.setup, "crash images");
    writeImage(left, this.setup.root);
    return new Player(this.#setupAfter(story), clients.fork()).play(stepIndex + 1);
  }

  #setupAfter(story: Story): Setup {
    return { ...this.setup, boot: this.setup.hosts.bootAfter(powerLosses(story)) };
  }
}
