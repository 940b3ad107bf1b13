// One run of a trace on a target. A crash with `by` is rebuilt from recorded system calls: the queue is closed, its
// directory is replaced by what the crash would have left, and the steps after it are played on that. The last such
// crash is swept, so those steps are played once for each distinct image.
import { digestOf, writeImage } from "../../disk/recorded/image.js";
import { type FileSystem, Replica } from "../../disk/recorded/replica.js";
import type { Failure } from "../../drivers/engine/result.js";
import type { Unjudged } from "../../drivers/subject.js";
import { Clients } from "../../drivers/target/clients.js";
import { FAILED_SYNCS } from "../../drivers/target/faults.js";
import { judgeEntries } from "../../drivers/target/judge.js";
import { type Played, Player } from "../../drivers/target/player.js";
import { Recorder } from "../../drivers/target/recorder.js";
import { count, type Setup } from "../../drivers/target/stage.js";
import type { Step, StepOf } from "../../trace/schema.js";
import { type Crash, everyCrash, oneCrash } from "./crashes.js";
import { harmedFiles, joined, powerLosses, type Story, type Strike, struck, type TargetFailure } from "./story.js";

export interface Sweep {
  readonly images: number;
  /** It stops sooner, after a few images, once this has passed. */
  readonly ms: number;
  readonly seed?: number | undefined;
  /** Looks for this promise, with crashes like the one that broke it. */
  readonly seeking?: TargetFailure | undefined;
  /** A person will read what was lost, so it is first narrowed. */
  readonly explains?: boolean;
}

const FEWEST_IMAGES = 4;
const MOST_SPARED_FILES = 8;
const WAIVE = 'add "powerLoss" and "midCallKills" to the target\'s `waives`';
const TOO_MANY_STATES: Unjudged = {
  reason: "The checker gave up on a history: too many states explain it.",
  wayOut: "Fewer waivers, or a larger `maxBodyBytes`, leave less in doubt.",
};

const NO_REBOOT: Unjudged = {
  reason: "The target failed after a power loss, but it reads the kernel's boot id, which could not be changed here.",
  wayOut: "Run where `unshare --map-root-user --mount` is allowed, or have the target ignore the boot id.",
};

const isFault = (step: Step): boolean => step.op === "fault";
const isRebuilt = (step: Step): boolean => step.op === "crash" && step.by !== undefined;

export class Attempt {
  readonly unjudged: Unjudged[] = [];
  /** A race or a kill kept the log from matching the directory, so the crash was not tried. */
  hasDiverged = false;

  constructor(
    private readonly setup: Setup,
    private readonly fileSystem: FileSystem,
    private readonly sweep: Sweep,
  ) {}

  run(): Promise<Story> {
    const { terms, trace } = this.setup;
    const start = { entries: [], failure: undefined, notes: new Map(), output: [], strikes: [] };
    return this.#from(0, start, Replica.empty(this.fileSystem), new Clients(terms, trace.seed ?? 0));
  }

  async #from(from: number, past: Story, image: Replica, clients: Clients): Promise<Story> {
    const { setup } = this;
    const { steps } = setup.trace;
    const stepIndex = steps.findIndex((step, index) => index >= from && isRebuilt(step));
    writeImage(image, setup.root);
    if (stepIndex < 0) return this.#judged(joined(past, await new Player(this.#setupAfter(past), clients).play(from)));

    const recorder = new Recorder(image.clone(), setup.root, from === 0 && setup.terms.waives.includes("creation"));
    const played = await new Player(this.#setupAfter(past), clients, recorder).play(from, stepIndex);
    if (recorder.failedSyncs > 0) count(setup, FAILED_SYNCS);
    const whole = await this.#judged(joined(past, played));
    if (whole.failure || !this.#isFaithful(recorder, clients)) return whole;
    const step = steps[stepIndex] as StepOf<"crash">;
    const isBetweenCalls = setup.terms.waives.includes("midCallKills");
    const choosing = { step, stepIndex, isBetweenCalls, seed: this.sweep.seed, like: this.sweep.seeking?.crash };
    const strike = (crash: Crash) => struck({ ...whole, entries: past.entries }, recorder, crash, stepIndex);
    if (steps.slice(stepIndex + 1).some(isRebuilt) || step.seed !== undefined || step.survival) {
      const story = strike(oneCrash(recorder, choosing));
      count(setup, "crash images");
      return this.#from(stepIndex + 1, story, (story.strikes.at(-1) as Strike).left, clients);
    }
    // A queue that wrote nothing here may keep its files elsewhere, where an earlier moment cannot be brought back.
    const crashes = this.#isUntouched(recorder) ? [oneCrash(recorder, choosing)] : everyCrash(recorder, choosing);
    return (await this.#swept(crashes, strike, clients)) ?? whole;
  }

  /** Gives a story that fails, or else the first one. */
  async #swept(
    crashes: Iterable<Crash>,
    strike: (crash: Crash) => Story,
    clients: Clients,
  ): Promise<Story | undefined> {
    const { ms, seeking } = this.sweep;
    // Most smaller traces hold, and those would otherwise cost a whole sweep each.
    const images = Math.min(this.sweep.images, FEWEST_IMAGES + 2 * (seeking?.crash?.images ?? Infinity));
    const endMs = performance.now() + ms;
    const endings = new Map<string, Played>();
    const judged = new Set<string>();
    let best: Story | undefined;
    let tries = 0;
    for (const crash of crashes) {
      if (++tries > FEWEST_IMAGES && performance.now() > endMs) break;
      const story = strike(crash);
      const digest = digestOf((story.strikes.at(-1) as Strike).left);
      const key = `${digest} ${crash.point.seen}`;
      if (judged.has(key)) continue;
      judged.add(key);
      if (!endings.has(digest)) {
        if (endings.size >= images) break;
        endings.set(digest, await this.#ending(story, clients));
      }
      const ended = await this.#judged(joined(story, endings.get(digest) as Played));
      if (ended.failure && (!seeking || ended.failure.promise === seeking.promise)) {
        const clue = { loss: crash.loss?.name, shape: crash.point.shape, images: seeking && endings.size };
        const told = this.sweep.explains ? await this.#narrowed(ended, strike, clients) : ended;
        return { ...told, failure: { ...(told.failure as Failure), crash: clue } };
      }
      if (!best || (ended.failure && !best.failure)) best = ended;
    }
    return best;
  }

  /** Spares each file in turn whose loss the failure does not need, so that no bystander is blamed. */
  async #narrowed(failed: Story, strike: (crash: Crash) => Story, clients: Clients): Promise<Story> {
    let best = failed;
    for (const inode of harmedFiles(failed).slice(0, MOST_SPARED_FILES)) {
      const { point, loss } = best.strikes.at(-1) as Strike;
      if (!loss || harmedFiles(best).length < 2) break;
      const story = strike({
        point,
        loss: { ...loss, spares: (change) => change.inode === inode || loss.spares(change) },
      });
      const ended = await this.#judged(joined(story, await this.#ending(story, clients)));
      if (ended.failure?.promise === failed.failure?.promise) best = ended;
    }
    return best;
  }

  /** Plays the steps after the story's last crash. */
  #ending(story: Story, clients: Clients): Promise<Played> {
    const { left, stepIndex } = story.strikes.at(-1) as Strike;
    count(this.setup, "crash images");
    writeImage(left, this.setup.root);
    return new Player(this.#setupAfter(story), clients.fork()).play(stepIndex + 1);
  }

  #setupAfter(story: Story): Setup {
    return { ...this.setup, boot: this.setup.hosts.bootAfter(powerLosses(story)) };
  }

  async #judged(story: Story): Promise<Story> {
    const verdict = await judgeEntries(story.entries, this.setup);
    if (verdict === "unjudged") this.unjudged.push(TOO_MANY_STATES);
    const failure = (verdict === "unjudged" ? undefined : verdict) ?? story.failure;
    if (!failure) return story;
    // A real kill keeps what was stored through a map, and a rebuilt one cannot. Only a power loss may take it.
    if (this.setup.terms.waives.includes("powerLoss") && story.strikes.some(({ recorder }) => recorder.mapped.size)) {
      this.#cannotSee("the target writes through a shared memory map", "Use `write` for it");
      return { ...story, failure: undefined };
    }
    if (this.setup.hosts.readsBootId && powerLosses(story) > 0 && !this.#setupAfter(story).boot) {
      this.unjudged.push(NO_REBOOT);
      return { ...story, failure: undefined };
    }
    return { ...story, failure };
  }

  #isUntouched({ replica }: Recorder): boolean {
    return replica.volume.time === Replica.empty(this.fileSystem).volume.time;
  }

  #isFaithful(recorder: Recorder, { published }: Clients): boolean {
    const { unseen, hasDiverged } = recorder;
    const isUntouched = published > 0 && this.#isUntouched(recorder);
    const isExcused = this.setup.terms.offers.includes("transient") || this.setup.trace.steps.some(isFault);
    if (unseen) this.#cannotSee(unseen, "Have the target, or a child of it, write with plain system calls");
    else if (hasDiverged) this.hasDiverged = true;
    else if (!isUntouched || isExcused) return true;
    else
      this.#cannotSee("the target wrote nothing in its directory", "Keep the queue in the directory given to `open`");
    return false;
  }

  #cannotSee(why: string, wayOut: string): void {
    this.unjudged.push({ reason: `Crashes could not be rebuilt: ${why}.`, wayOut: `${wayOut}, or ${WAIVE}.` });
  }
}
