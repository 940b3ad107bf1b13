import { emptyQueue, type Queue, type spec } from "../../../model/index.js";
import type { Row } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import type { Sight } from "../../drivers/sight.js";
import type { Outcome } from "../../drivers/subject.js";
import type { Target } from "../../search/target/target.js";
import type { Trace } from "../../trace/schema.js";
import { describeStep, diskOf } from "../../trace/steps.js";
import { inferredLanes, modelView, owedView } from "./model-view.js";
import { movesOf } from "./moves.js";
import { Names } from "./names.js";
import { Narrator } from "./narrator.js";
import { describePassage } from "./passage.js";
import { purposeOf } from "./purposes.js";
import type { Frame, Incident, Recording } from "./recording.js";

const LISTED_IDS = 4;
const NOT_RUN = "This step does not run: the crash has struck already.";

/** Replays a trace on the engine, or on a target, and keeps a frame for each step. */
export async function record(file: string, trace: Trace, target?: Target): Promise<Recording> {
  const film = new Film(trace, target !== undefined);
  const settings = { onRow: (row: Row) => film.add(row), isWatched: true };
  const { failure, explanation, unjudged }: Outcome = await (target
    ? target.run(trace, settings)
    : runTrace(trace, settings));
  // A check of the heap or of growth gives no row for the step at which it fails.
  if (failure && film.lastStep !== failure.stepIndex + 1) film.addBare(failure.stepIndex);
  return {
    file,
    about: trace.about,
    options: target ? {} : (trace.options ?? {}),
    subject: target ? `the target ${target.name}` : `the engine and a ${diskOf(trace)} disk`,
    notes: target?.notes ?? [],
    stepCount: trace.steps.length,
    failure,
    trails: failure ? film.names.trails(`${failure.expected}\n${failure.actual}`, failure.stepIndex + 1) : [],
    compared: failure && film.lastSight?.compared,
    explanation,
    unjudged,
    frames: film.frames(),
  };
}

class Film {
  readonly names: Names;
  lastSight: Sight | undefined;
  private readonly narrator: Narrator;
  /** Frames without their calls. Those are added last, since some end in later steps. */
  private readonly drafts: Omit<Frame, "calls" | "earlierCalls" | "note">[] = [];
  /** The model's lanes when they were last known. */
  private lanes: Queue | undefined = emptyQueue(1);

  constructor(
    private readonly trace: Trace,
    private readonly isTarget: boolean,
  ) {
    this.names = new Names(!isTarget);
    this.narrator = new Narrator(this.names);
  }

  get lastStep(): number | undefined {
    return this.drafts.at(-1)?.number;
  }

  add(row: Row): void {
    const { names, isTarget } = this;
    const { stepIndex, model, sight, stats, memoryLimit, io, modelReads } = row;
    const number = stepIndex + 1;
    const told = this.narrator.tell(sight, number);
    const moved = movesOf(row.handovers, row.delivered, this.lanes, model);
    for (const [handover, ids] of moved) names.note(number, handover, ids);
    if (sight?.unmodelled !== "inFlight") this.lanes = model;
    const canInfer = !model && stats && sight && !sight.isRuledOut;
    const inferred = canInfer ? inferredLanes(sight.states[0] as spec.Queue, stats, names.ofEntry) : undefined;
    const hasCalls = sight?.moments.some((moment) => moment.kind === "start" && moment.call) ?? true;
    const passage = this.passageTo(row, number);
    this.lastSight = sight;
    this.drafts.push({
      ...this.stepAt(stepIndex),
      ...told,
      incidents: [...told.incidents, ...passage],
      purpose: sight?.isSkipped ? NOT_RUN : purposeOf(this.trace.steps[stepIndex], isTarget, row.note, hasCalls),
      owed: sight && owedView(sight, names.ofEntry, Boolean(model ?? inferred)),
      model: model && modelView(model, row.sizeOf, new Set([...moved.values()].flat())),
      unmodelled: sight?.unmodelled,
      inferred,
      moves: [...moved].map(([kind, ids]) => ({
        kind,
        count: ids.length,
        ids: ids.sort((a, b) => a - b).slice(0, LISTED_IDS),
      })),
      engine: isTarget
        ? undefined
        : { stats, memoryLimit: memoryLimit < Infinity ? memoryLimit : null, io, modelReads },
    });
  }

  addBare(stepIndex: number): void {
    this.drafts.push({ ...this.stepAt(stepIndex), ...this.narrator.tell(undefined, stepIndex + 1), moves: [] });
  }

  frames(): Frame[] {
    const { drafts, lastSight } = this;
    const strikes = new Map<number, number>();
    let nextFault: number | undefined;
    for (const { number, op, incidents } of drafts.toReversed()) {
      for (const { crash } of incidents)
        if (crash && crash.askedAt !== number - 1) strikes.set(crash.askedAt + 1, number);
      if (incidents.some(({ kind }) => kind === "fault")) nextFault = number;
      if (op === "fault" && nextFault !== undefined) strikes.set(number, nextFault);
      // With another fault or a heal in between, it is not known that this one struck.
      if (op === "fault" || op === "heal" || op === "damage") nextFault = undefined;
    }
    return drafts.map((draft, at) => ({
      ...draft,
      ...this.narrator.calls.viewOf(at + 1, at === drafts.length - 1 ? lastSight?.culprit : undefined),
      strikesIn: strikes.get(draft.number),
    }));
  }

  private passageTo({ sight, stats }: Row, step: number): Incident[] {
    const [before, after] = [this.lastSight?.states[0], sight?.states[0]];
    const expired = (stats?.expired ?? 0) - (this.drafts.at(-1)?.engine?.stats?.expired ?? 0);
    if (!before || !after?.isTimed || sight?.moments.some(({ kind }) => kind === "recovery" || kind === "crash"))
      return [];
    return describePassage(before, after, Math.max(expired, 0), this.names, step);
  }

  private stepAt(index: number): Pick<Frame, "number" | "op" | "text"> {
    const step = this.trace.steps[index];
    return { number: index + 1, op: step?.op ?? "closing", text: step ? describeStep(step) : "closing checks" };
  }
}
