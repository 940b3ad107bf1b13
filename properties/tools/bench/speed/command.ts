import { rabbitInstalled } from "../../rabbitmq/node.js";
import type { Lab } from "../lab/lab.js";
import { drawChart } from "../report/chart.js";
import type { Section } from "../report/section.js";
import { figure, progress, times } from "../report/text.js";
import { SUBJECT_NAMES, type SubjectName } from "../subjects/index.js";
import { compare, nameOf, type Row } from "./compare.js";
import { judge, overPeers } from "./goals.js";
import { mixed } from "./mixed.js";
import { COMPARED, type Workload } from "./rates.js";
import { states } from "./states.js";
import { transient } from "./transient.js";

export const WORKLOADS = [...COMPARED, "mixed", "transient", "states"] as const;

export interface SpeedOptions {
  readonly workloads: readonly (typeof WORKLOADS)[number][];
  readonly subjects?: readonly SubjectName[];
  readonly sizes: readonly number[];
  readonly windows: readonly number[];
  readonly drainWindows: readonly number[];
  readonly rounds: number;
  readonly sampleMs: number;
  readonly backlog?: number;
}

export async function* speed(lab: Lab, options: SpeedOptions): AsyncGenerator<Section> {
  const { sizes, windows, drainWindows, rounds } = options;
  const focus = sizes.includes(256) ? 256 : (sizes[0] as number);
  const workloads: Workload[] = [
    ...sizes.flatMap((size) => [
      ...windows.map((window) => ({ kind: "publish", size, window }) as const),
      ...drainWindows.map((window) => ({ kind: "drain", size, window }) as const),
    ]),
    ...drainWindows.map((window) => ({ kind: "cold", size: focus, window }) as const),
  ].filter(({ kind }) => options.workloads.includes(kind));

  if (workloads.length > 0) {
    const subjects = options.subjects ?? SUBJECT_NAMES.filter((name) => name !== "rabbitmq" || rabbitInstalled());
    if (!options.subjects && !rabbitInstalled()) progress("RabbitMQ is left out: rabbitmq-server is not installed");
    yield comparison(await compare(lab, { ...options, workloads, subjects }), subjects, rounds);
  }
  if (options.workloads.includes("mixed")) yield await mixed(lab, focus, windows, rounds);
  if (options.workloads.includes("transient")) yield await transient(lab, focus, rounds);
  if (options.workloads.includes("states")) yield await states(lab, focus, rounds);
}

function comparison(rows: readonly Row[], subjects: readonly SubjectName[], rounds: number): Section {
  const cell = (value: number | undefined, show: (value: number) => string): string =>
    value === undefined ? "–" : show(value);
  return {
    name: "comparison",
    caption: `Thousands of messages a second, median of ${rounds}`,
    table: [
      ["workload × window", ...subjects, "varq ÷ fastest peer"],
      ...rows.map((row) => [
        nameOf(row),
        ...subjects.map((subject) => cell(row.rates[subject], (rate) => figure(rate / 1000))),
        cell(overPeers(row, "varq"), times),
      ]),
    ],
    verdicts: judge(rows),
    chart: drawChart(
      rows.map((row) => ({ label: nameOf(row), batch: overPeers(row, "varq"), single: overPeers(row, "varq-single") })),
    ),
    data: rows,
  };
}
