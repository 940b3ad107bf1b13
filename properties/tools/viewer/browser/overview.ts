// The trace as a whole: its depth over time, the steps nearby, and where it takes each hand-over.
import type { QueueStats } from "../../../../impl/types.js";
import type { Frame, Incident } from "../recording.js";
import { stepLink } from "./address.js";
import { type Child, element, shape } from "./dom.js";
import { number } from "./format.js";
import { REASONS } from "./wording.js";

const NEARBY_STEPS = 7;
const LINKED_STEPS = 6;
const CHART_POINTS = 400;

/** Two areas in a unit square: all ready messages, and of those the ones whose body is in RAM. */
export function depthChart(frames: readonly Frame[]): SVGElement[] {
  const stride = Math.ceil(frames.length / CHART_POINTS);
  const peaks = (count: (stats: QueueStats) => number): number[] => {
    const counts = frames.map(({ engine }) => (engine?.stats ? count(engine.stats) : 0));
    return counts.flatMap((_, at) => (at % stride === 0 ? [Math.max(...counts.slice(at, at + stride))] : []));
  };
  const ready = peaks((stats) => stats.ready);
  const deepest = Math.max(1, ...ready);
  const area = (className: string, counts: readonly number[]): SVGElement => {
    const edge = (at: number): number => Math.min(1, (at + 0.5) / Math.max(1, counts.length - 1));
    const outline = counts.map((count, at) => `V${1 - count / deepest}H${edge(at)}`).join("");
    return shape("path", { class: className, d: `M0 1${outline}V1z` });
  };
  return [
    area("ready", ready),
    area(
      "in-ram",
      peaks((stats) => stats.states.alpha),
    ),
  ];
}

export function nearbySteps(frames: readonly Frame[], position: number): HTMLElement[] {
  const first = Math.max(0, Math.min(position - (NEARBY_STEPS >> 1), frames.length - NEARBY_STEPS));
  return frames.slice(first, first + NEARBY_STEPS).map((frame, offset) => {
    const link = stepLink(frame.number, element("span", "", number(frame.number)), frame.text);
    if (frame.incidents.some(isHarm)) link.className = "harmed";
    if (first + offset === position) link.ariaCurrent = "step";
    return link;
  });
}

const isHarm = ({ kind }: Incident): boolean => kind === "crash" || kind === "fault";

/** Links to the first steps in which a crash or a fault strikes. */
export function harmIndex(frames: readonly Frame[]): Child[] {
  return (["crash", "fault"] as const).flatMap((kind) => {
    const struck = frames.filter(({ incidents }) => incidents.some((incident) => incident.kind === kind));
    if (struck.length === 0) return [];
    const links = struck.slice(0, LINKED_STEPS).flatMap((frame, at) => [at > 0 && ", ", stepLink(frame.number)]);
    const more = struck.length > LINKED_STEPS && ` and ${number(struck.length - LINKED_STEPS)} more`;
    return [` A ${kind} strikes in `, ...links, more, "."];
  });
}

export function moveIndex(frames: readonly Frame[]): HTMLElement[] {
  return Object.entries(REASONS).map(([kind, reason]) => {
    const first = frames.find((frame) => frame.moves.some((move) => move.kind === kind));
    const link = first && stepLink(first.number);
    return element("tr", "", element("th", "", kind), element("td", "", reason), element("td", "", link));
  });
}
