import { SingleBar } from "cli-progress";
import type { Finding } from "../../drivers/engine/result.js";
import type { Observer, Progress } from "./campaign.js";
import type { Plan } from "./options.js";
import { tally } from "./summary.js";

const PLAIN_LINE_SECONDS = 10;

export interface ProgressDisplay extends Observer {
  stop(): void;
}

/** On standard error: a bar on a terminal, and otherwise a plain line now and then. */
export function showProgress(plan: Plan): ProgressDisplay {
  const { seed, shard, time, runs, target, jobs } = plan;
  const budget = [time && `--time ${time}`, runs && `--runs ${runs}`].filter(Boolean);
  const part = shard.count > 1 ? [`--shard ${shard.index}/${shard.count}`] : [];
  const subject = `${target ?? "the engine"} in ${jobs} ${jobs === 1 ? "process" : "processes"}`;
  console.error(`Fuzzing ${subject}: ${[`--seed ${seed}`, ...budget, ...part].join(" ")}`);
  const display = process.stderr.isTTY && !process.env.CI ? bar(plan) : plainLines();
  return {
    ...display,
    onShrink({ trace }: Finding, file) {
      display.stop();
      const kept = file === undefined ? "" : `, kept meanwhile in ${file}`;
      console.error(`A promise is broken. Shrinking a trace of ${trace.steps.length} steps${kept}.`);
    },
  };
}

function lineOf({ runs, counts, seconds }: Progress): string {
  return `${seconds.toFixed(0)} s: ${tally(runs, counts)}`;
}

function bar({ time = Infinity, runs = Infinity, shard }: Plan): ProgressDisplay {
  const drawn = new SingleBar({ format: "[{bar}] {line}", barsize: 16, clearOnComplete: true, linewrap: true });
  drawn.start(1, 0, { line: "starting" });
  return {
    onRun(progress) {
      const spent = Math.max(progress.seconds / time, (progress.runs * shard.count) / runs);
      drawn.update(Math.min(1, spent), { line: lineOf(progress) });
    },
    stop: () => drawn.stop(),
  };
}

function plainLines(): ProgressDisplay {
  let dueSeconds = PLAIN_LINE_SECONDS;
  return {
    onRun(progress) {
      if (progress.seconds < dueSeconds) return;
      dueSeconds = progress.seconds + PLAIN_LINE_SECONDS;
      console.error(lineOf(progress));
    },
    stop() {},
  };
}
