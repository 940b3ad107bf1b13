import type { Section, Verdict } from "./section.js";

const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });
const UNITS = ["B", "KiB", "MiB", "GiB"];

export function figure(value: number): string {
  return THREE_DIGITS.format(value);
}

/** Rounds down, so that a ratio just short of its goal does not look like one that meets it. */
export function times(ratio: number): string {
  return `${(Math.floor(ratio * 100) / 100).toFixed(2)}x`;
}

export function bytes(count: number): string {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10));
  return `${figure(count / 1024 ** power)} ${UNITS[power]}`;
}

export function progress(text: string): void {
  console.error(`[${Math.round(process.uptime())} s] ${text}`);
}

/** Markdown that also reads well in a terminal. */
export function render({ caption, table, verdicts }: Section): string {
  const judged = [["check", "goal", "measured", "verdict"], ...verdicts.map(verdictRow)];
  return [`${caption}:`, table && markdownTable(table), verdicts.length > 0 && markdownTable(judged)]
    .filter(Boolean)
    .join("\n\n");
}

function verdictRow({ what, goal, measured, holds }: Verdict): string[] {
  return [what, goal, measured, holds === undefined ? "not measured" : holds ? "holds" : "FALLS SHORT"];
}

function markdownTable(rows: readonly (readonly string[])[]): string {
  const [heading = [], ...body] = rows;
  const widths = heading.map((_, column) => Math.max(3, ...rows.map((row) => row[column]?.length ?? 0)));
  const rule = widths.map((width, column) => (column === 0 ? "" : ":").padStart(width, "-"));
  const line = (row: readonly string[]): string =>
    widths.map((width, column) => (row[column] ?? "")[column === 0 ? "padEnd" : "padStart"](width)).join(" | ");
  return [heading, rule, ...body].map((row) => `| ${line(row)} |`).join("\n");
}
