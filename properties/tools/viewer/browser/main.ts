// The page's controls, and the trace and step that they select.
import type { Recording } from "../recording.js";
import { hashOf, linkTo, readAddress } from "./address.js";
import { byId, element, fill } from "./dom.js";
import { drawStep, drawTrace, refit, titleOf } from "./draw.js";

const PLAY_MS = 1600;

const recordings = JSON.parse(byId("recordings").textContent ?? "") as Recording[];
const slider = byId<HTMLInputElement>("slider");
const chooser = byId<HTMLSelectElement>("chooser");
let recording: Recording;
let position = 0;
let player: number | undefined;

const last = (): number => recording.frames.length - 1;

/** With no address, the page opens at the first failure. */
function followAddress(): void {
  const { trace = recordings.findIndex(({ failure }) => failure) + 1, step } = readAddress();
  const index = recordings[trace - 1] ? trace - 1 : 0;
  if (recording !== recordings[index]) {
    recording = recordings[index] as Recording;
    linkTo(index + 1);
    drawTrace(recording);
  }
  chooser.selectedIndex = index;
  pause();
  if (step === undefined) show(recording.failure ? last() : 0);
  else show(step - (recording.frames[0]?.number ?? 1));
  writeAddress();
}

/** Stepping replaces the address, so that Back returns from a link and not through every step. */
function writeAddress(): void {
  history.replaceState(null, "", hashOf(recording.frames[position]?.number));
}

function show(wanted: number): void {
  const previous = position;
  position = Math.max(0, Math.min(last(), wanted));
  drawStep(recording, position, Math.abs(position - previous) === 1);
  if (position === last()) pause();
}

function go(wanted: number): void {
  pause();
  show(wanted);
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
  player = window.setInterval(() => {
    show(position + 1);
    writeAddress();
  }, PLAY_MS);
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
  if (!act || event.altKey || event.ctrlKey || event.metaKey) return;
  // The slider or the list of traces, if it has the focus, would act on the key too.
  event.preventDefault();
  act();
});
// Not while a key is held or the slider is dragged: a browser ignores an address that changes that often.
addEventListener("keyup", ({ key }) => key in KEYS && writeAddress());
slider.addEventListener("change", writeAddress);
slider.addEventListener("input", () => go(slider.valueAsNumber));
for (const control of document.querySelectorAll("[aria-keyshortcuts]")) {
  control.addEventListener("click", () => {
    KEYS[control.ariaKeyShortcuts ?? ""]?.();
    writeAddress();
  });
}
chooser.addEventListener("change", () => {
  location.hash = hashOf(undefined, chooser.selectedIndex + 1);
});
byId("moves").addEventListener("click", ({ target }) => target instanceof HTMLAnchorElement && scrollTo({ top: 0 }));
addEventListener("hashchange", followAddress);
addEventListener("resize", () => refit(recording.frames[position]));

fill(chooser, ...recordings.map((one) => element("option", "", titleOf(one))));
chooser.hidden = recordings.length === 1;
followAddress();
