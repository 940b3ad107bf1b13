// Crashes a trace at every disk operation. The trace runs once; each crash is an image of the machine at that moment.
import { createHash } from "node:crypto";
import { Draw } from "../disk/draw.js";
import type { Operation, SimulatedMachine } from "../disk/index.js";
import { readBack } from "../drivers/engine/read-back.js";
import { type Ending, endedAgain, endingAtRest, judgeSurvivors } from "../drivers/engine/recovery.js";
import { addCounts, type Counts, type Finding, type SeedResult } from "../drivers/engine/result.js";
import { type CrashStep, crashOf } from "../drivers/engine/rig.js";
import { unjudgedOf } from "../drivers/engine/run-trace.js";
import { nowRunning } from "../drivers/watchdog.js";
import type { Delivered } from "../promises/calls.js";
import { GaveUp } from "../promises/index.js";
import { failureOf, Violation } from "../promises/violation.js";
import type { Step, Trace, TraceOptions } from "../trace/schema.js";
import { runOnce } from "./run-once.js";

/** Power losses tried at an operation. One that changes nothing needs few, since the next can leave the same images. */
const POWER_DRAWS = { changing: 4, other: 1 };
const CHANGES_NOTHING: readonly Operation["kind"][] = ["read", "size", "list", "close", "unlock"];
/** The costlier checks each run on one image in this many. */
const ONE_IN = { crashedAgain: 48, livedOn: 64, realCopy: 300 };
/** Bounds the images held at once, should a trace make very many operations. */
const MOST_POINTS = 1500;

interface Image {
  /** The crash goes before this step. */
  readonly stepIndex: number;
  readonly crash: CrashStep;
  readonly machine: SimulatedMachine;
  readonly ending: Ending;
  readonly options: TraceOptions;
}

export async function sweepCrashes(trace: Trace): Promise<SeedResult> {
  const draw = new Draw(trace.seed ?? 0);
  const images: Image[] = [];
  let points = 0;
  const base = await runOnce(trace, {
    onPoint({ stepIndex, after, operation }, { rig, lifecycle }) {
      if (++points > MOST_POINTS) return;
      const ending = lifecycle.ending();
      for (const crash of crashesAt(operation, after, draw)) {
        const machine = rig.simulated.image(crashOf(crash));
        images.push({
          stepIndex,
          crash,
          machine,
          ending: endedAgain(ending, crashOf(crash).by),
          options: lifecycle.options,
        });
      }
    },
  });
  if (base.finding || base.unjudged) return base;
  const { counts } = base;
  addCounts(counts, { "crash points swept": Math.min(points, MOST_POINTS) });
  const sweep = new Sweep(trace, counts, draw);
  for (const image of images) {
    const finding = await sweep.check(image);
    if (finding) return { counts, finding };
  }
  return { counts, unjudged: sweep.unjudged };
}

function crashesAt(operation: Operation, after: number, draw: Draw): CrashStep[] {
  const changes = !CHANGES_NOTHING.includes(operation.kind);
  const powerLosses = Array<"power">(changes ? POWER_DRAWS.changing : POWER_DRAWS.other).fill("power");
  return [...powerLosses, "kill" as const].map((by) => ({ by, after, seed: draw.below(10_000) }));
}

/** A hash of all that a recovery can see: the options and the files. */
function digestOf({ machine, options }: Image): string {
  const files = machine.files();
  const hash = createHash("sha1").update(JSON.stringify([options, files]));
  for (const { path } of files) hash.update(machine.readFile(path));
  return hash.digest("base64");
}

class Sweep {
  unjudged: SeedResult["unjudged"];
  /** Crashes that leave the same bytes with the same calls answered are judged once. */
  private readonly judged = new Map<Ending["checker"], Set<string>>();
  /** Many crashes leave the same bytes. Those are opened once, and judged for each crash by what was owed then. */
  private readonly survivorsByDigest = new Map<string, readonly Delivered[]>();

  constructor(
    private readonly trace: Trace,
    private readonly counts: Counts,
    private readonly draw: Draw,
  ) {}

  async check(image: Image): Promise<Finding | undefined> {
    const { draw } = this;
    const finding = await this.recover(image, draw.chance(1 / ONE_IN.crashedAgain));
    if (finding) return finding;
    if (draw.chance(1 / ONE_IN.realCopy))
      return this.replay({ ...image, crash: { ...image.crash, realCopy: true } }, []);
    if (!draw.chance(1 / ONE_IN.livedOn)) return undefined;
    // A bad recovery may show only once more is written after it.
    const publish: Step = { op: "publish", size: draw.below(600) };
    const work = draw.among<Step[]>([[publish], [publish, { op: "fetch" }, { op: "ack" }], [{ op: "drain" }, publish]]);
    return this.replay(image, [...work, { op: "crash", seed: draw.below(10_000) }]);
  }

  /** Opens and checks an image. With `crashesAgain`, also crashes at every operation of that recovery, and after it. */
  private async recover(image: Image, crashesAgain: boolean): Promise<Finding | undefined> {
    const { machine, options } = image;
    const later: Image[] = [];
    let afterwards: SimulatedMachine | undefined;
    const lastCrash = { by: "power", seed: this.draw.below(10_000) } as const;
    machine.shuffle(this.trace.seed);
    machine.setLatency(this.trace.latencyMs ?? 0);
    if (crashesAgain) machine.watch(() => later.push(this.crashAgain(image, later.length)));
    const onOpened = (): void => {
      machine.watch(undefined);
      if (crashesAgain) afterwards = machine.image(lastCrash);
    };
    let aftermath: Step[] = [];
    try {
      nowRunning(() => this.traceOf(image, aftermath));
      const digest = digestOf(image);
      const known = this.survivorsByDigest.get(digest);
      addCounts(this.counts, { "crash images": 1, "crash images that differ within their sweep": known ? 0 : 1 });
      const judged = this.judged.get(image.ending.checker) ?? new Set();
      this.judged.set(image.ending.checker, judged);
      const isNew = judged.size < judged.add(`${image.ending.by} ${digest}`).size;
      if (!isNew && !crashesAgain) return undefined;
      const survivors = known && !crashesAgain ? known : await readBack(machine, { options, onOpened });
      this.survivorsByDigest.set(digest, survivors);
      const checker = judgeSurvivors(image.ending, survivors);
      if (afterwards) {
        aftermath = [{ op: "crash", ...lastCrash }];
        addCounts(this.counts, { "crash images": 1, "crash images after a recovery": 1 });
        judgeSurvivors(endingAtRest("power", checker), await readBack(afterwards, { options }));
      }
    } catch (error) {
      if (error instanceof GaveUp) {
        this.unjudged = unjudgedOf(error);
        return undefined;
      }
      if (!(error instanceof Violation)) throw error;
      const seen = { trace: this.traceOf(image, aftermath), failure: failureOf(error, image.stepIndex + 1) };
      return (await this.replay(image, aftermath)) ?? seen;
    }
    addCounts(this.counts, { "crash images during a recovery": later.length });
    for (const next of later) {
      const finding = await this.recover(next, false);
      if (finding) return finding;
    }
    return undefined;
  }

  private crashAgain(image: Image, after: number): Image {
    const again = { by: this.draw.among(["power", "power", "kill"] as const), seed: this.draw.below(10_000), after };
    const machine = image.machine.image(again);
    return { ...image, machine, crash: { ...image.crash, again: [again] }, ending: endedAgain(image.ending, again.by) };
  }

  private traceOf({ stepIndex, crash }: Image, aftermath: readonly Step[]): Trace {
    const steps = this.trace.steps.slice(0, stepIndex + 1).toSpliced(stepIndex, 0, { op: "crash", ...crash });
    return { ...this.trace, steps: [...steps, ...aftermath] };
  }

  private async replay(image: Image, aftermath: readonly Step[]): Promise<Finding | undefined> {
    const trace = this.traceOf(image, aftermath);
    const { finding, unjudged, counts } = await runOnce(trace);
    this.unjudged ??= unjudged;
    addCounts(this.counts, counts);
    return finding;
  }
}
