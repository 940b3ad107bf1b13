// One run of a trace on a target. A crash with `by` is rebuilt from recorded system calls: the queue is closed, its
// directory is replaced by what the crash would have left, and the steps after it are played on that. The last such
// crash is swept, so those steps are played once for each distinct image.
import { Draw } from "../../disk/draw.js";
import { digestOf, writeImage } from "../../disk/recorded/image.js";
import { type Fate, losePower } from "../../disk/recorded/losses.js";
import { type FileSystem, Replica } from "../../disk/recorded/replica.js";
import type { Failure } from "../../drivers/engine/result.js";
import type { Unjudged } from "../../drivers/subject.js";
import { Clients } from "../../drivers/target/clients.js";
import { judgeEntries } from "../../drivers/target/judge.js";
import { type Played, Player } from "../../drivers/target/player.js";
import { Recorder } from "../../drivers/target/recorder.js";
import type { Entry } from "../../drivers/target/session.js";
import { count, type Setup } from "../../drivers/target/stage.js";
import type { Step, StepOf } from "../../trace/schema.js";
import { type Clue, type Crash, everyCrash, oneCrash } from "./crashes.js";

export interface Sweep {
  readonly images: number;
  /** It stops sooner, after a few images, once this has passed. */
  readonly ms: number;
  readonly seed?: number | undefined;
  /** Looks for this promise, with crashes like the one that broke it. */
  readonly seeking?: TargetFailure | undefined;
}

export interface TargetFailure extends Failure {
  readonly crash?: Clue | undefined;
}

/** A crash that was rebuilt. */
export interface Strike extends Crash {
  readonly stepIndex: number;
  readonly recorder: Recorder;
  readonly left: Replica;
  readonly fates: readonly Fate[];
}

/** A run as far as it has got. */
export interface Story extends Played {
  readonly strikes: readonly Strike[];
  readonly failure: TargetFailure | undefined;
}

const FEWEST_IMAGES = 4;
const WAIVE = 'add "powerLoss" and "midCallKills" to the target\'s `waives`';
const TOO_MANY_STATES: Unjudged = {
  reason: "The checker gave up on a history: too many states explain it.",
  wayOut: "Fewer waivers, or a larger `maxBodyBytes`, leave less in doubt.",
};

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
    if (stepIndex < 0) return this.#judged(joined(past, await new Player(setup, clients).play(from)));

    const recorder = new Recorder(image.clone(), setup.root, from === 0 && setup.terms.waives.includes("creation"));
    const played = await new Player(setup, clients, recorder).play(from, stepIndex);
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
    return (await this.#swept(everyCrash(recorder, choosing), strike, clients)) ?? whole;
  }

  /** Gives a story that fails, or else the first one. */
  async #swept(
    crashes: Iterable<Crash>,
    strike: (crash: Crash) => Story,
    clients: Clients,
  ): Promise<Story | undefined> {
    const { setup } = this;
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
      const { left, stepIndex } = story.strikes.at(-1) as Strike;
      const digest = digestOf(left);
      const key = `${digest} ${crash.point.seen}`;
      if (judged.has(key)) continue;
      judged.add(key);
      if (!endings.has(digest)) {
        if (endings.size >= images) break;
        count(setup, "crash images");
        writeImage(left, setup.root);
        endings.set(digest, await new Player(setup, clients.fork()).play(stepIndex + 1));
      }
      const ended = await this.#judged(joined(story, endings.get(digest) as Played));
      if (ended.failure && (!seeking || ended.failure.promise === seeking.promise)) {
        const clue = { loss: crash.loss?.name, shape: crash.point.shape, images: seeking && endings.size };
        return { ...ended, failure: { ...ended.failure, crash: clue } };
      }
      if (!best || (ended.failure && !best.failure)) best = ended;
    }
    return best;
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
    return { ...story, failure };
  }

  #isFaithful({ unseen, hasDiverged, replica }: Recorder, { published }: Clients): boolean {
    const isUntouched = published > 0 && replica.volume.time === Replica.empty(this.fileSystem).volume.time;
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

const isFault = (step: Step): boolean => step.op === "fault";

function joined(past: Story, { entries, failure, notes, output }: Played): Story {
  return {
    entries: [...past.entries, ...entries],
    failure,
    notes: new Map([...notes, ...past.notes]),
    output: output.length > 0 ? output : past.output,
    strikes: past.strikes,
  };
}

/** The story up to the crash, and the crash. */
function struck(past: Story, recorder: Recorder, { point, loss }: Crash, stepIndex: number): Story {
  const { replica } = point.snapshot;
  const { replica: left, fates } = loss ? losePower(replica, loss, new Draw(0)) : { replica, fates: [] };
  const stop: Entry = { stepIndex, event: { kind: "stop", by: loss ? "power" : "kill" } };
  return {
    ...past,
    entries: [...past.entries, ...recorder.entries.slice(0, point.seen), stop],
    strikes: [...past.strikes, { point, loss, stepIndex, recorder, left, fates }],
  };
}
