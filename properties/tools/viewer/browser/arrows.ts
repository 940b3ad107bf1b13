import type { Move } from "../recording.js";
import { fill, shape } from "./dom.js";

const BASE_Y = 54;
const HEAD = 5;

/** An arc over the lanes for each hand-over, numbered as in the list of moves. */
export function drawArrows(canvas: SVGElement, stage: HTMLElement, moves: readonly Move[]): void {
  const frame = canvas.getBoundingClientRect();
  const span = (name: string): { left: number; width: number } | undefined => {
    if (name === "publish") return { left: frame.width - 12, width: 0 };
    const box = stage.querySelector(`[data-place="${name.replace("consumer", "unacked")}"]`)?.getBoundingClientRect();
    return box && { left: box.left - frame.left, width: box.width };
  };
  const arrows = moves.flatMap(({ kind }, index) => {
    const [from, to] = kind.split(" → ").map(span);
    if (!to) return [];
    if (!from) return arrow(to.left + to.width / 2 - 44, to.left + to.width / 2, index + 1);
    // Each end sits on the side that faces the other, so that an arrow in and an arrow out do not meet.
    const lean = from.left < to.left ? 0.22 : -0.22;
    return arrow(from.left + from.width * (0.5 + lean), to.left + to.width * (0.5 - lean), index + 1);
  });
  fill(canvas, ...arrows);
}

function arrow(from: number, to: number, label: number): SVGElement[] {
  const rise = Math.min(56, 30 + Math.abs(to - from) / 14) * (from < to ? 0.8 : 1);
  const [top, neck] = [BASE_Y - rise, BASE_Y - HEAD];
  const [x, y] = [(from + to) / 2, BASE_Y - rise * 0.75 - 1];
  return [
    shape("path", { class: "arc", d: `M${from} ${BASE_Y}C${from} ${top} ${to} ${top} ${to} ${neck}` }),
    shape("path", { d: `M${to - HEAD} ${neck - 2}h${2 * HEAD}L${to} ${BASE_Y + 2}z` }),
    shape("circle", { cx: x, cy: y, r: 9 }),
    fill(shape("text", { x, y }), String(label)),
  ];
}
