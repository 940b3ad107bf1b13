import { emptyQueue, type Queue } from "../../../model/index.js";
import type { Row } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import type { Outcome } from "../../drivers/subject.js";
import type { Target } from "../../search/target/target.js";
import type { Trace } from "../../trace/schema.js";
import { describeStep, diskOf } from "../../trace/steps.js";
import { modelView } from "./model-view.js";
import { movesOf } from "./moves.js";
import type { Frame, Recording } from "./recording.js";

const LISTED_IDS = 4;

/** Replays a trace on the engine, or on a target, and keeps a frame for each step. */
export async function record(file: string, trace: Trace, target?: Target): Promise<Recording> {
  const frames: Frame[] = [];
  let before: Queue | undefined = emptyQueue(1);

  function onRow({ stepIndex, model, handovers, sizeOf, stats, memoryLimit, io, modelReads, note }: Row): void {
    const step = stepAt(trace, stepIndex);
    const moved = movesOf(step.op, handovers, before, model);
    frames.push({
      ...step,
      note,
      model: model && modelView(model, sizeOf, new Set([...moved.values()].flat())),
      moves: [...moved].map(([kind, ids]) => ({
        kind,
        count: ids.length,
        ids: ids.sort((a, b) => a - b).slice(0, LISTED_IDS),
      })),
      engine: target ? undefined : { stats, memoryLimit: memoryLimit < Infinity ? memoryLimit : null, io, modelReads },
    });
    before = model;
  }

  const { failure, explanation, unjudged }: Outcome = await (target
    ? target.run(trace, { onRow })
    : runTrace(trace, { onRow }));
  // A target gives no row for the step at which it fails.
  if (failure && frames.at(-1)?.number !== failure.stepIndex + 1) {
    frames.push({ ...stepAt(trace, failure.stepIndex), note: "", moves: [] });
  }
  return {
    file,
    about: trace.about,
    options: target ? {} : (trace.options ?? {}),
    subject: target ? "the target" : `the engine and a ${diskOf(trace)} disk`,
    notes: target?.notes ?? [],
    stepCount: trace.steps.length,
    failure,
    explanation,
    unjudged,
    frames,
  };
}

function stepAt({ steps }: Trace, index: number): Pick<Frame, "number" | "op" | "text"> {
  const step = steps[index];
  return { number: index + 1, op: step?.op ?? "closing", text: step ? describeStep(step) : "closing checks" };
}
