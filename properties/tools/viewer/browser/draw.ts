// Fills the page with a trace, and with one of its steps.
import type { Frame, Recording } from "../recording.js";
import { stepLink } from "./address.js";
import { drawArrows } from "./arrows.js";
import { diskPanel } from "./disk.js";
import { byId, type Child, element, fill } from "./dom.js";
import { clue, failurePanel } from "./failure.js";
import { counted, number } from "./format.js";
import { depthChart, harmIndex, moveIndex, nearbySteps } from "./overview.js";
import { owedPanel } from "./owed.js";
import { drawStage, fitIds } from "./stage.js";
import { cost, story } from "./story.js";
import { UNMODELLED } from "./wording.js";

const VERDICTS = {
  broken: { mark: "✗", words: "a promise is broken" },
  unjudged: { mark: "?", words: "not judged" },
  holds: { mark: "✓", words: "every promise holds" },
} as const;

function verdictOf({ failure, unjudged = [] }: Recording): keyof typeof VERDICTS {
  if (failure) return "broken";
  return unjudged.length > 0 ? "unjudged" : "holds";
}

export const titleOf = (recording: Recording): string => `${VERDICTS[verdictOf(recording)].mark} ${recording.file}`;

export function drawTrace(recording: Recording): void {
  const { file, about, options, subject, notes, stepCount, failure, unjudged = [], frames } = recording;
  const settings = Object.entries(options).map(([name, value]) => `, ${name} ${value}`);
  const first = frames[0]?.number ?? 1;
  const verdict = verdictOf(recording);
  const { mark, words } = VERDICTS[verdict];
  document.title = `${file} · varq`;
  fill(byId("file"), file);
  fill(byId("about"), about);
  fill(
    byId("facts"),
    `${counted(stepCount, "step")} on ${subject}${settings.join("")}. `,
    notes.join(" "),
    first > 1 && `The page keeps the end of the trace, from step ${number(first)}.`,
    ...harmIndex(frames),
  );
  fill(byId("verdict"), failure ? stepLink(failure.stepIndex + 1, `${mark} ${words}`) : `${mark} ${words}`).className =
    verdict;
  const doubts = new Set(unjudged.map(({ reason, wayOut }) => `${reason} ${wayOut}`));
  section(
    "unjudged",
    [...doubts].map((doubt) => element("p", "", doubt)),
  );
  fill(byId("depth"), ...depthChart(frames));
  fill(byId("moves"), ...moveIndex(frames));
  byId<HTMLInputElement>("slider").max = String(Math.max(0, frames.length - 1));
  byId("viewer").hidden = frames.length === 0;
  byId("primer").hidden = !frames.some(({ engine }) => engine);
}

export function drawStep(recording: Recording, position: number, slide: boolean): void {
  const frame = recording.frames[position];
  if (!frame) return;
  const isLast = position === recording.frames.length - 1;
  const suspects = recording.trails.map(({ id }) => id);
  const place =
    frame.op === "closing" ? "Closing checks" : `Step ${number(frame.number)} of ${number(recording.stepCount)}`;
  Object.assign(byId("slider"), { value: String(position), ariaValueText: place });
  fill(byId("place"), place);
  fill(byId("step"), frame.text);
  section("failure", isLast ? failurePanel(recording, frame) : []);
  section("clue", clue(recording, frame));
  section("caption", captionOf(frame, isLast && recording.compared?.isBehind === true));
  section("owed", owedPanel(frame, suspects));
  section("story", story(frame, recording));
  section("cost", frame.engine ? cost(frame.engine) : []);
  section("steps", nearbySteps(recording.frames, position));
  section("disk", diskPanel(frame));
  byId("lanes").hidden = !frame.model && !frame.engine?.stats;
  byId("lanes").className = frame.model ? "" : "unmodelled";
  drawStage(byId("stage"), frame, suspects, slide);
  drawArrows(byId<SVGElement>("arrows"), byId("stage"), frame.moves);
}

export function refit(frame: Frame | undefined): void {
  fitIds(byId("stage"));
  drawArrows(byId<SVGElement>("arrows"), byId("stage"), frame?.moves ?? []);
}

function section(id: string, children: readonly Child[]): void {
  fill(byId(id), ...children).hidden = children.length === 0;
}

function captionOf({ model, unmodelled, inferred }: Frame, isBehind: boolean): string[] {
  if (model) return isBehind ? ["The model's lanes just before the failure."] : [];
  if (!unmodelled) return [];
  if (unmodelled === "closed") return [UNMODELLED.closed];
  const drawn = inferred
    ? "these are the messages that the queue should hold, in order"
    : "the messages are listed below";
  return [`${UNMODELLED[unmodelled]} The counts are the engine's, and ${drawn}.`];
}
