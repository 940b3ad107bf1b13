import { drawChart } from "../report/chart.js";
import type { Section } from "../report/section.js";
import { figure, times } from "../report/text.js";
import { SUBJECT_NAMES, type SubjectName } from "../subjects/index.js";
import { nameOf, type Row } from "./compare.js";
import { overPeers } from "./goals.js";
import type { Figures } from "./rates.js";

type Column = [heading: string, cell: (row: Row) => string | undefined];

function pair(subject: SubjectName, first: keyof Figures, second: keyof Figures): Column[1] {
  return ({ medians: { [subject]: figures } }) =>
    figures?.[first] === undefined ? undefined : `${figure(figures[first])} / ${figure(Number(figures[second]))}`;
}

const COLUMNS: Column[] = [
  ...SUBJECT_NAMES.map((name): Column => [name, ({ medians }) => medians[name] && figure(medians[name].rate / 1000)]),
  ["varq ÷ fastest peer", (row) => (overPeers(row, "varq") ? times(Number(overPeers(row, "varq"))) : undefined)],
  ["varq: confirm p50 / p99, ms", pair("varq", "confirmP50Ms", "confirmP99Ms")],
  ["varq: loop delay p99 / max, ms", pair("varq", "delayP99Ms", "delayMaxMs")],
];

/** A column for each subject and figure that some row has. */
export function rateTable(name: string, caption: string, rows: readonly Row[], rounds: number): Section {
  const columns = COLUMNS.filter(([, cell]) => rows.some((row) => cell(row) !== undefined));
  const bars = rows.map((row) => ({
    label: nameOf(row),
    batch: overPeers(row, "varq"),
    single: overPeers(row, "varq-single"),
  }));
  return {
    name,
    caption: `${caption}, median of ${rounds}`,
    table: [
      ["workload", ...columns.map(([heading]) => heading)],
      ...rows.map((row) => [nameOf(row), ...columns.map(([, cell]) => cell(row) ?? "–")]),
    ],
    verdicts: [],
    chart: name === "windows" ? drawChart(bars) : undefined,
    data: rows,
  };
}
