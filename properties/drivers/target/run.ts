import { UsageError } from "../../common/exit.js";
import type { Step, Trace } from "../../trace/schema.js";
import { sizesOf } from "../../trace/steps.js";
import { bodyOf } from "../engine/bodies.js";
import type { Counts, Failure } from "../engine/result.js";
import { Broken } from "./broken.js";
import { Ambiguous, CheckedQueue } from "./checked-queue.js";
import type { Terms } from "./contract.js";
import { Driver, type DriverSettings } from "./driver.js";
import type { Hosts } from "./host/hosts.js";

const MOST_MESSAGES = 10_000;

/** What one step did. Messages are numbered in the order of their publishes, from 1. */
export interface TargetRow {
  readonly stepIndex: number;
  readonly note: string;
}

export interface TargetRun {
  readonly failure?: Failure | undefined;
  readonly counts: Counts;
  readonly rows: readonly TargetRow[];
  readonly slowestCallMs: number;
}

/** Runs a trace in a new directory, then drains and closes the queue. */
export async function runOnTarget(
  trace: Trace,
  hosts: Hosts,
  terms: Terms,
  settings: DriverSettings,
): Promise<TargetRun> {
  refuseIfTooLong(trace);
  return hosts.inDirectory(async (directory) => {
    const driver = new Driver(hosts, directory, settings);
    driver.expectsKills = trace.steps.some((step) => step.op === "crash");
    const queue = new CheckedQueue(driver, terms);
    const rows: TargetRow[] = [];
    let failure: Failure | undefined;
    try {
      await driver.open();
      for (const [stepIndex, step] of trace.steps.entries()) {
        const cuts = driver.cuts.length;
        driver.count("steps");
        const note = await perform(step, queue, trace, terms);
        if (note === undefined) driver.count("steps that a target has no call for");
        const kills = driver.cuts.slice(cuts).map((cut) => `killed inside ${cut}`);
        rows.push({ stepIndex, note: [note ?? "skipped: a target has no such call", ...kills].join("; ") });
      }
      await queue.strikeIfArmed();
      await queue.drain();
      await driver.close();
    } catch (error) {
      if (error instanceof Broken) failure = failureOf(error, rows.length, driver.cuts.at(-1));
      else if (error instanceof Ambiguous) driver.count("traces left unjudged, with too many equal bodies in doubt");
      else throw error;
      if (rows.length < trace.steps.length)
        rows.push({ stepIndex: rows.length, note: failure ? "failed" : "unjudged" });
    } finally {
      await driver.abandon();
    }
    return { failure, counts: driver.counts, rows, slowestCallMs: driver.slowestCallMs };
  });
}

/** Gives a note on what happened, or nothing if the step means nothing to a target. */
async function perform(step: Step, queue: CheckedQueue, trace: Trace, terms: Terms): Promise<string | undefined> {
  switch (step.op) {
    case "publish":
    case "publishBatch": {
      const least = terms.waives.includes("emptyBodies") ? 1 : 0;
      const persistent = step.persistent !== false || !terms.offers.includes("transient");
      const first = queue.published.length;
      for (const wanted of sizesOf(step)) {
        const size = Math.min(Math.max(wanted, least), terms.maxBodyBytes ?? wanted + least);
        await queue.publish(bodyOf(trace.seed ?? 0, queue.published.length, size, step.fill), persistent);
      }
      return listed(
        "published",
        queue.published.slice(first).map(({ serial }) => serial),
      );
    }
    case "fetch":
      return listed("delivered", await fetchUpTo(1, queue));
    case "fetchBatch":
      return listed("delivered", await fetchUpTo(step.max, queue));
    case "consume":
      return listed("delivered", await fetchUpTo(step.count, queue));
    case "drain":
      return listed("delivered and acked", await queue.drain());
    case "ack":
      return listed("acked", await queue.settle(step));
    case "requeue":
      return listed("requeued", await queue.settle(step));
    case "restart":
      await queue.restart();
      return "reopened";
    case "crash":
      await queue.crash(step);
      return queue.isArmed ? "kill armed" : "reopened";
    default:
      return undefined;
  }
}

async function fetchUpTo(most: number, queue: CheckedQueue): Promise<number[]> {
  const serials: number[] = [];
  while (serials.length < most) {
    const serial = await queue.fetch();
    if (serial === undefined) break;
    serials.push(serial);
  }
  return serials;
}

function listed(verb: string, serials: readonly number[]): string {
  if (serials.length > 6) return `${verb} ${serials.length} messages: ${serials[0]}, ..., ${serials.at(-1)}`;
  return `${verb} ${serials.join(", ") || "nothing"}`;
}

function failureOf({ promise, expected, actual }: Broken, stepIndex: number, cut: string | undefined): Failure {
  const hint = cut === undefined ? "" : `\n    Before that, a kill landed inside ${cut}.`;
  return { promise, stepIndex, expected, actual: actual + hint };
}

function refuseIfTooLong({ steps }: Trace): void {
  const messages = steps.flatMap((step) => (step.op === "publish" || step.op === "publishBatch" ? sizesOf(step) : []));
  if (messages.length <= MOST_MESSAGES) return;
  throw new UsageError(`The trace publishes ${messages.length} messages; a target takes at most ${MOST_MESSAGES}.`);
}
