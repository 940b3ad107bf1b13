// The trace as a whole: its depth over time, the steps nearby, and where it takes each hand-over.
import type { Frame } from "../recording.js";
import { button, element, shape } from "./dom.js";
import { number } from "./format.js";
import { REASONS } from "./wording.js";

type Go = (position: number) => void;

const NEARBY_STEPS = 9;
const CHART_POINTS = 400;

/** Two areas in a unit square: all ready messages, and of those the ones whose body is in RAM. */
export function depthChart(frames: readonly Frame[]): SVGElement[] {
  const stride = Math.ceil(frames.length / CHART_POINTS);
  const samples = frames.filter((_, at) => at % stride === 0).map((frame) => frame.engine?.stats);
  const deepest = Math.max(1, ...samples.map((stats) => stats?.ready ?? 0));
  const area = (className: string, counts: readonly number[]): SVGElement => {
    const edge = (at: number): number => Math.min(1, (at + 0.5) / Math.max(1, counts.length - 1));
    const outline = counts.map((count, at) => `V${1 - count / deepest}H${edge(at)}`).join("");
    return shape("path", { class: className, d: `M0 1${outline}V1z` });
  };
  const ready = samples.map((stats) => stats?.ready ?? 0);
  const inRam = samples.map((stats) => stats?.states.alpha ?? 0);
  return [area("ready", ready), area("in-ram", inRam)];
}

export function nearbySteps(frames: readonly Frame[], position: number, go: Go): HTMLElement[] {
  const first = Math.max(0, Math.min(position - (NEARBY_STEPS >> 1), frames.length - NEARBY_STEPS));
  return frames.slice(first, first + NEARBY_STEPS).map((frame, offset) => {
    const link = button(() => go(first + offset), element("span", "", number(frame.number)), frame.text);
    if (first + offset === position) link.ariaCurrent = "step";
    return link;
  });
}

export function moveIndex(frames: readonly Frame[], go: Go): HTMLElement[] {
  return Object.entries(REASONS).map(([kind, reason]) => {
    const position = frames.findIndex((frame) => frame.moves.some((move) => move.kind === kind));
    const first = frames[position];
    const link = first && button(() => go(position), `step ${number(first.number)}`);
    return element("tr", "", element("th", "", kind), element("td", "", reason), element("td", "", link));
  });
}
