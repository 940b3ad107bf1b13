import type { Move } from "../recording.js";
import { fill, shape } from "./dom.js";

/** Arrows are laid out as if above a row of lanes: `along` it, and `down` towards it. */
type Locate = (along: number, down: number) => readonly [x: number, y: number];

const BASE = 54;
const HEAD = 5;

/** An arc beside the lanes for each hand-over, numbered as in the list of moves. */
export function drawArrows(canvas: SVGElement, stage: HTMLElement, moves: readonly Move[]): void {
  const frame = canvas.getBoundingClientRect();
  const isColumn = getComputedStyle(stage).flexDirection === "column";
  const [edge, extent] = isColumn ? (["top", "height"] as const) : (["left", "width"] as const);
  const locate: Locate = (along, down) => (isColumn ? [down - BASE + frame.width - 3, along] : [along, down]);
  const span = (name: string): { start: number; size: number } | undefined => {
    if (name === "publish") return { start: frame[extent] - (isColumn ? 1 : 12), size: 0 };
    const box = stage.querySelector(`[data-place="${name.replace("consumer", "unacked")}"]`)?.getBoundingClientRect();
    return box && { start: box[edge] - frame[edge], size: box[extent] };
  };
  const arrows = moves.flatMap(({ kind }, index) => {
    const [from, to] = kind.split(" → ").map(span);
    if (!to) return [];
    if (!from) return arrow(to.start + to.size / 2 - 44, to.start + to.size / 2, index + 1, locate);
    // Each end sits on the side that faces the other, so that an arrow in and an arrow out do not meet.
    const lean = from.start < to.start ? 0.22 : -0.22;
    return arrow(from.start + from.size * (0.5 + lean), to.start + to.size * (0.5 - lean), index + 1, locate);
  });
  fill(canvas, ...arrows);
}

function arrow(from: number, to: number, label: number, at: Locate): SVGElement[] {
  const rise = Math.min(56, 30 + Math.abs(to - from) / 14) * (from < to ? 0.8 : 1);
  const [top, neck] = [BASE - rise, BASE - HEAD];
  const [x, y] = at((from + to) / 2, BASE - rise * 0.75 - 1);
  return [
    shape("path", { class: "arc", d: `M${at(from, BASE)}C${at(from, top)} ${at(to, top)} ${at(to, neck)}` }),
    shape("path", { d: `M${at(to - HEAD, neck - 2)}L${at(to + HEAD, neck - 2)}L${at(to, BASE + 2)}z` }),
    shape("circle", { cx: x, cy: y, r: 9 }),
    fill(shape("text", { x, y }), String(label)),
  ];
}
