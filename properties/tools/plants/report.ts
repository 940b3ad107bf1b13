import { median, sum } from "../bench/lab/gauges.js";
import { figure } from "../bench/report/text.js";
import type { Hunt, Hunts } from "./hunter.js";
import type { Trial } from "./trial.js";

type Measure = "cpuSeconds" | "clockSeconds";

export interface Summary {
  readonly planted: number;
  readonly caught: number;
  readonly notCaught: readonly string[];
  readonly medianSteps: number;
  readonly medianCpuSeconds: number;
  readonly baseline?: {
    readonly bothCaught: number;
    /** The geometric mean of the baseline's time over the suite's, among the bugs that both catch. */
    readonly speedUp: Record<Measure, number>;
    readonly missed: readonly string[];
  };
}

const geometricMean = (values: readonly number[]): number => Math.exp(sum(values.map(Math.log)) / values.length);

/** A hunt that caught nothing counts for the time that it was given. */
const typicalSeconds = (hunts: Hunts, measure: Measure = "cpuSeconds"): number =>
  geometricMean(hunts.map((hunt) => hunt[measure]));

export function summarize(trials: readonly Trial[]): Summary {
  const hunts = trials.flatMap(({ suite }) => (suite?.[0].caught ? [suite[0]] : []));
  const compared = trials.filter(({ baseline }) => baseline);
  const pairs = compared.flatMap(({ suite, baseline }) =>
    suite?.[0].caught && baseline?.[0].caught ? [{ suite, baseline }] : [],
  );
  const speedUp = (measure: Measure): number =>
    geometricMean(pairs.map((pair) => typicalSeconds(pair.baseline, measure) / typicalSeconds(pair.suite, measure)));
  const baseline = {
    bothCaught: pairs.length,
    speedUp: { cpuSeconds: speedUp("cpuSeconds"), clockSeconds: speedUp("clockSeconds") },
    missed: compared.filter((trial) => !trial.baseline?.[0].caught).map(({ name }) => name),
  };
  return {
    planted: trials.length,
    caught: hunts.length,
    notCaught: trials.filter(({ verdict }) => verdict !== "caught").map(({ name, verdict }) => `${name} (${verdict})`),
    medianSteps: median(hunts.map(({ caught }) => caught?.trace.steps.length ?? 0)),
    medianCpuSeconds: median(hunts.map(({ cpuSeconds }) => cpuSeconds)),
    ...(compared.length > 0 && { baseline }),
  };
}

const milliseconds = (seconds: number): string => `${figure(seconds * 1000)} ms`;

export function describeEffort({ runs, steps, cpuSeconds }: Hunt): string {
  return `${figure(runs)} runs and ${figure(steps)} steps in ${figure(cpuSeconds)} s of CPU`;
}

export function describeTrial({ name, verdict, why, suite, baseline }: Trial): string {
  const head = `${verdict.toUpperCase().padEnd(6)} ${name.padEnd(32)}`;
  if (!suite?.[0].caught) return `${head} ${suite ? describeEffort(suite[0]) : why}`;
  const { trace, failure, profile, seed } = suite[0].caught;
  const cells = [milliseconds(typicalSeconds(suite)).padStart(9), `${trace.steps.length} steps`.padStart(9)];
  if (baseline)
    cells.push(`baseline ${(baseline[0].caught ? milliseconds(typicalSeconds(baseline)) : "misses").padStart(9)}`);
  return `${head} ${cells.join("  ")}  ${failure.promise} (${profile}, seed ${seed})`;
}

export function describeSummary(summary: Summary): string {
  const { planted, caught, notCaught, medianSteps, medianCpuSeconds, baseline } = summary;
  const lines = [`Caught ${caught} of ${planted}.`];
  if (caught > 0) lines.push(`Median: ${milliseconds(medianCpuSeconds)} of CPU to catch, and ${medianSteps} steps.`);
  if (notCaught.length > 0) lines.push(`Not caught: ${notCaught.join(", ")}.`);
  if (baseline?.bothCaught) {
    const { cpuSeconds, clockSeconds } = baseline.speedUp;
    const sooner = `${figure(clockSeconds)}x sooner by the clock, and ${figure(cpuSeconds)}x in CPU time`;
    lines.push(`Of the ${baseline.bothCaught} that the baseline catches too: ${sooner}.`);
  }
  if (baseline?.missed.length)
    lines.push(`The baseline misses ${baseline.missed.length}: ${baseline.missed.join(", ")}.`);
  return lines.join("\n");
}
