import { sum } from "../lab/gauges.js";
import type { Verdict } from "../report/section.js";
import { times } from "../report/text.js";
import { SUBJECT_NAMES, SUBJECTS, type SubjectName } from "../subjects/index.js";
import { nameOf, type Row } from "./compare.js";

/** A row is at the physical limit when its fastest peer reaches this share of the bare loop. */
const AT_LIMIT = 0.8;

function fastestPeer({ rates }: Row): number | undefined {
  const peers = SUBJECT_NAMES.flatMap((name) => (SUBJECTS[name].role === "embedded peer" ? (rates[name] ?? []) : []));
  return peers.length > 0 ? Math.max(...peers) : undefined;
}

function ratio(rate: number | undefined, other: number | undefined): number | undefined {
  return rate === undefined || other === undefined ? undefined : rate / other;
}

export function overPeers(row: Row, subject: SubjectName): number | undefined {
  return ratio(row.rates[subject], fastestPeer(row));
}

/** The goals that these rows bear on. A goal with no row is left out. */
export function judge(allRows: readonly Row[]): Verdict[] {
  const rows = allRows.filter(({ kind }) => kind !== "cold");
  const typical = rows.filter(({ size }) => size === 256);
  const headlines = typical.filter(({ window }) => window === 1024);
  const ratios = rows.flatMap((row) => overPeers(row, "varq") ?? []);
  const mean = ratios.length > 1 ? Math.exp(sum(ratios.map(Math.log)) / ratios.length) : undefined;
  return [
    ...headlines.flatMap((row) => atLeast(3, `${nameOf(row)}, against the fastest peer`, overPeers(row, "varq"))),
    ...atLeast(2, `geometric mean of ${ratios.length} rows, against the fastest peer of each`, mean),
    ...SUBJECT_NAMES.filter((name) => SUBJECTS[name].role === "varq").flatMap((name) => neverBehind(rows, name)),
    ...typical
      .filter(({ window }) => window >= 64)
      .flatMap((row) => atLeast(10, `${nameOf(row)}, against RabbitMQ`, ratio(row.rates.varq, row.rates.rabbitmq))),
  ];
}

function atLeast(goal: number, what: string, measured: number | undefined): Verdict[] {
  if (measured === undefined) return [];
  return [{ what, goal: `${goal}x`, measured: times(measured), holds: measured >= goal }];
}

/** Every row that falls short; failing that, the one that comes closest. */
function neverBehind(rows: readonly Row[], subject: SubjectName): Verdict[] {
  const judged = rows
    // With no window of its own, a stream's publish is not like for like.
    .filter(({ kind }) => subject !== "varq-stream" || kind === "drain")
    .flatMap((row) => {
      const measured = overPeers(row, subject);
      const goal = (ratio(fastestPeer(row), row.rates.bare) ?? 0) >= AT_LIMIT ? 0.9 : 1;
      return measured === undefined ? [] : [{ row, goal, measured }];
    })
    .sort((a, b) => a.measured / a.goal - b.measured / b.goal);
  const short = judged.filter(({ measured, goal }) => measured < goal);
  const [shown, label] = short.length > 0 ? [short, ""] : [judged.slice(0, 1), ", its worst row,"];
  return shown.flatMap(({ row, goal, measured }) => atLeast(goal, `${subject}${label} in ${nameOf(row)}`, measured));
}
