import type { Frame, Recording } from "../recording.js";
import { drawArrows } from "./arrows.js";
import { byId, element, fill } from "./dom.js";
import { failurePanel } from "./failure.js";
import { counted, number } from "./format.js";
import { depthChart, moveIndex, nearbySteps } from "./overview.js";
import { drawStage } from "./stage.js";
import { cost, story } from "./story.js";

const PLAY_MS = 1600;

const recordings = JSON.parse(byId("recordings").textContent ?? "") as Recording[];
const slider = byId<HTMLInputElement>("slider");
const chooser = byId<HTMLSelectElement>("chooser");
let recording = recordings[0] as Recording;
let position = 0;
let player: number | undefined;

const last = (): number => recording.frames.length - 1;

function open(chosen: Recording): void {
  recording = chosen;
  const { file, about, options, subject, notes, stepCount, failure, frames } = chosen;
  const settings = Object.entries(options).map(([name, value]) => `, ${name} ${value}`);
  const first = frames[0]?.number ?? 1;
  document.title = `${file} · varq`;
  fill(byId("file"), file);
  fill(byId("about"), about);
  fill(
    byId("facts"),
    `${counted(stepCount, "step")} on ${subject}${settings.join("")}. `,
    notes.join(" "),
    first > 1 && `The page keeps the end of the trace, from step ${number(first)}.`,
  );
  fill(byId("verdict"), failure ? "✗ a promise is broken" : "✓ every promise holds").classList.toggle("bad", !!failure);
  fill(byId("depth"), ...depthChart(frames));
  fill(byId("moves"), ...moveIndex(frames, reveal));
  slider.max = String(Math.max(0, last()));
  byId("viewer").hidden = frames.length === 0;
  byId("primer").hidden = !frames.some(({ engine }) => engine);
  go(failure ? last() : 0);
}

function show(wanted: number): void {
  const previous = position;
  position = Math.max(0, Math.min(last(), wanted));
  const frame = recording.frames[position];
  const failure = position === last() ? recording.failure : undefined;
  byId("failure").hidden = !failure;
  if (!frame) return;
  const place =
    frame.op === "closing" ? "Closing checks" : `Step ${number(frame.number)} of ${number(recording.stepCount)}`;
  slider.value = String(position);
  slider.ariaValueText = place;
  fill(byId("place"), place);
  fill(byId("step"), frame.text);
  fill(byId("failure"), ...(failure ? failurePanel(failure, frame) : []));
  fill(byId("story"), ...story(frame));
  fill(byId("cost"), ...(frame.engine ? cost(frame.engine) : []));
  fill(byId("steps"), ...nearbySteps(recording.frames, position, go));
  byId("lanes").hidden = !frame.engine;
  byId("lanes").classList.toggle("unknown", !frame.model);
  drawStage(byId("stage"), frame, Math.abs(position - previous) === 1);
  redrawArrows();
  if (position === last()) pause();
}

function redrawArrows(): void {
  const frame: Frame | undefined = recording.frames[position];
  drawArrows(byId<SVGElement>("arrows"), byId("stage"), frame?.moves ?? []);
}

function go(wanted: number): void {
  pause();
  show(wanted);
}

function reveal(wanted: number): void {
  go(wanted);
  scrollTo({ top: 0 });
}

function pause(): void {
  clearInterval(player);
  player = undefined;
  fill(byId("play"), "Play");
}

function playOrPause(): void {
  if (player !== undefined) {
    pause();
    return;
  }
  player = window.setInterval(() => show(position + 1), PLAY_MS);
  fill(byId("play"), "Pause");
  show(position === last() ? 0 : position + 1);
}

const KEYS: Readonly<Record<string, () => void>> = {
  Home: () => go(0),
  ArrowLeft: () => go(position - 1),
  ArrowRight: () => go(position + 1),
  End: () => go(last()),
  p: playOrPause,
};

addEventListener("keydown", (event) => {
  const act = KEYS[event.key];
  if (!act || event.altKey || event.ctrlKey || event.metaKey || event.target === chooser) return;
  // The slider, when it has the focus, would step a second time.
  event.preventDefault();
  act();
});
for (const control of document.querySelectorAll("[aria-keyshortcuts]")) {
  control.addEventListener("click", () => KEYS[control.ariaKeyShortcuts ?? ""]?.());
}
addEventListener("resize", redrawArrows);
slider.addEventListener("input", () => go(slider.valueAsNumber));
chooser.addEventListener("change", () => open(recordings[chooser.selectedIndex] as Recording));
fill(chooser, ...recordings.map(({ file, failure }) => element("option", "", `${failure ? "✗" : "✓"} ${file}`)));
chooser.hidden = recordings.length === 1;
chooser.selectedIndex = Math.max(
  0,
  recordings.findIndex(({ failure }) => failure),
);
open(recordings[chooser.selectedIndex] as Recording);
