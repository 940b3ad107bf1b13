import { sum } from "../lab/gauges.js";
import type { Verdict } from "../report/section.js";
import { figure, times } from "../report/text.js";
import { SUBJECT_NAMES, SUBJECTS, type SubjectName } from "../subjects/index.js";
import { movesJobs } from "../subjects/store.js";
import { nameOf, type Row } from "./compare.js";

const MOST_DELAY_MS = 2;
const PEERS = SUBJECT_NAMES.filter((name) => ["embedded store", "job queue"].includes(SUBJECTS[name].role));
// `varq-stream` is left out: it chooses its own window, so it is not comparable.
const JUDGED = ["varq", "varq-single"] as const;

/** The subject's rate as a multiple of the fastest peer's, if the row has both. */
export function overPeers({ medians }: Row, subject: SubjectName): number | undefined {
  const fastest = Math.max(0, ...PEERS.map((peer) => medians[peer]?.rate ?? 0));
  return medians[subject] && fastest > 0 ? medians[subject].rate / fastest : undefined;
}

/** The goals that these rows bear on. A goal with no row is left out. */
export function judge(rows: readonly Row[], slowDiskRows: readonly Row[]): Verdict[] {
  const windowed = rows.filter(({ kind }) => ["publish", "steady", "drain"].includes(kind));
  const headlines = windowed.filter(({ size, window }) => size === 256 && window === 1024);
  const crowds = rows.filter((row) => movesJobs(row) && row.window >= 64);
  const logs = windowed.flatMap((row) => overPeers(row, "varq") ?? []).map(Math.log);
  const mean = logs.length > 1 ? Math.exp(sum(logs) / logs.length) : undefined;
  const against = (goal: number, subject: SubjectName) => (row: Row) =>
    atLeast(goal, `${subject} in ${nameOf(row)}`, overPeers(row, subject));
  return [
    ...atLeast(2, `geometric mean of ${logs.length} rows`, mean),
    ...JUDGED.flatMap((subject) => worst(windowed.flatMap(against(1, subject)))),
    ...headlines.flatMap(against(4, "varq")),
    ...crowds.flatMap(against(10, "varq")),
    ...worst(rows.flatMap((row) => delays(row, nameOf(row)))),
    ...worst(slowDiskRows.flatMap((row) => delays(row, `${nameOf(row)}, slow disk`))),
  ];
}

/** `margin` is 1 at the goal, and above 1 when the goal is beaten. */
type Scored = Verdict & { readonly margin: number };

function atLeast(goal: number, what: string, ratio: number | undefined): Scored[] {
  if (ratio === undefined) return [];
  return [{ what, goal: `${goal}x`, measured: times(ratio), holds: ratio >= goal, margin: ratio / goal }];
}

function delays({ medians }: Row, load: string): Scored[] {
  return JUDGED.flatMap((subject) => {
    const ms = medians[subject]?.delayP99Ms;
    if (ms === undefined) return [];
    const [what, margin] = [`event-loop delay at p99, ${subject} in ${load}`, MOST_DELAY_MS / ms];
    return [{ what, goal: `${MOST_DELAY_MS} ms`, measured: `${figure(ms)} ms`, holds: margin >= 1, margin }];
  });
}

/** Every verdict that falls short or, if none does, the one with the least margin. */
function worst(verdicts: readonly Scored[]): Verdict[] {
  const sorted = verdicts.toSorted((a, b) => a.margin - b.margin);
  const short = sorted.filter(({ holds }) => !holds);
  return short.length > 0 ? short : sorted.slice(0, 1).map((one) => ({ ...one, what: `${one.what} (the worst)` }));
}
