import { times } from "./text.js";

/** A workload's ratios to its fastest peer. */
export interface Bars {
  readonly label: string;
  readonly batch: number | undefined;
  readonly single: number | undefined;
}

const WIDTH = 760;
const PLOT = { left: 200, right: WIDTH - 60, top: 78 };
const ROW_HEIGHT = 34;
const BAR_HEIGHT = 12;
const SERIES = [
  { key: "batch", name: "batch calls", colour: "#1b5e9e" },
  { key: "single", name: "one-message calls", colour: "#f0a23c" },
] as const;

/** Bars on a log2 scale that start from 1x, so a workload that varq loses points left. */
export function drawChart(rows: readonly Bars[]): string {
  const powers = rows.flatMap((row) => SERIES.map(({ key }) => Math.log2(row[key] ?? 1)));
  const [least, most] = [Math.floor(Math.min(-1, ...powers)), Math.ceil(Math.max(1, ...powers))];
  const x = (ratio: number): number =>
    Math.round(PLOT.left + ((Math.log2(ratio) - least) / (most - least)) * (PLOT.right - PLOT.left));
  const bottom = PLOT.top + rows.length * ROW_HEIGHT;
  const height = bottom + 28;

  const legend = SERIES.flatMap(({ name, colour }, nth) => [
    rect(PLOT.left + nth * 130, 46, BAR_HEIGHT, colour),
    text(PLOT.left + nth * 130 + 18, 56, "start", name),
  ]);
  const grid = Array.from({ length: most - least + 1 }, (_, nth) => 2 ** (least + nth)).flatMap((ratio) => [
    `<path d="M${x(ratio)} ${PLOT.top - 6}V${bottom}" stroke="${ratio === 1 ? "#222" : "#ddd"}"/>`,
    text(x(ratio), bottom + 16, "middle", `${ratio}x`),
  ]);
  const bars = rows.flatMap((row, nth) => {
    const top = PLOT.top + nth * ROW_HEIGHT;
    const pair = SERIES.flatMap(({ key, colour }, place) => {
      const ratio = row[key];
      if (ratio === undefined) return [];
      const [start, end] = [x(Math.min(1, ratio)), x(Math.max(1, ratio))];
      const y = top + place * (BAR_HEIGHT + 1);
      return [rect(start, y, end - start, colour), text(end + 5, y + 10, "start", times(ratio))];
    });
    return [text(PLOT.left - 12, top + 17, "end", row.label), ...pair];
  });
  const title = "varq's throughput as a multiple of the fastest embedded peer's";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" width="${WIDTH}" role="img" font-family="sans-serif" font-size="12">`,
    `<title>${title}</title>`,
    `<rect width="${WIDTH}" height="${height}" fill="#fff"/>`,
    `<text x="${WIDTH / 2}" y="26" text-anchor="middle" font-size="16">${title}</text>`,
    ...legend,
    ...grid,
    ...bars,
    "</svg>\n",
  ].join("\n");
}

function rect(x: number, y: number, width: number, colour: string): string {
  return `<rect x="${x}" y="${y}" width="${width}" height="${BAR_HEIGHT}" fill="${colour}"/>`;
}

function text(x: number, y: number, anchor: string, content: string): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${content}</text>`;
}
