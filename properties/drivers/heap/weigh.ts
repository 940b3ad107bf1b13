// Compares `memoryBytes` with the real heap. No model runs beside the engine here, since its memory would count too.
import { openQueue, type Queue } from "../../../impl/index.js";
import { NO_READS } from "../../../model/index.js";
import { isPending, record } from "../../promises/calls.js";
import { FAULTS, requireCause } from "../../promises/faults.js";
import { MEMORY } from "../../promises/memory.js";
import { NO_TROUBLE } from "../../promises/observation.js";
import { failureOf, requireAtMost, Violation } from "../../promises/violation.js";
import { optionsOf } from "../../trace/arguments.js";
import type { Step, Trace } from "../../trace/schema.js";
import { select, sizesOf } from "../../trace/steps.js";
import { ioSince, Meter } from "../engine/meter.js";
import { RealMachine } from "../engine/real-machine.js";
import type { RunResult, RunSettings } from "../engine/result.js";
import { heldBytes, lastingBytes } from "./gauge.js";

/** For buffers that are partly used, and for the code that a new process compiles: up to 1.8 MB together. */
const SLACK_BYTES = 3 * 2 ** 20;
/** Under a large limit, a spare buffer and two that are partly used take 1 MiB each. */
const MOST_SLACK_BYTES = 6 * 2 ** 20;

const slackBytes = (memoryLimit: number): number => Math.min(Math.max(memoryLimit / 8, SLACK_BYTES), MOST_SLACK_BYTES);

class Load {
  readonly machine = new RealMachine();
  readonly meter = new Meter();
  queue: Queue | undefined;
  private unacked: number[] = [];

  constructor(private readonly trace: Trace) {}

  async play(step: Step): Promise<void> {
    const outcome = record({}, () => this.perform(step).then(() => true));
    await this.machine.idle();
    if (isPending(outcome)) throw new Violation(FAULTS.noHang, `${step.op} settles`, "it is still pending");
    if (outcome.error) requireCause(step.op, outcome.error, NO_TROUBLE);
  }

  private async perform(step: Step): Promise<void> {
    const { machine, meter, trace } = this;
    this.queue ??= await openQueue(machine.directory, { ...trace.options, disk: meter.watch(machine.spawn()) });
    const { queue } = this;
    if (step.op === "flush") await queue.flush();
    else if (step.op === "squeeze") await queue.setMemoryLimit(step.bytes);
    else if (step.op === "publish" || step.op === "publishBatch") {
      const bodies = sizesOf(step).map((size) => Buffer.allocUnsafe(size).fill(1));
      await queue.publishBatch(bodies, optionsOf(step));
    } else if (step.op === "fetchBatch") {
      this.unacked = this.unacked.concat((await queue.fetchBatch(step.max)).map(({ id }) => id));
    } else if (step.op === "ack" || step.op === "requeue" || step.op === "bury") {
      const ids = new Set(select(this.unacked, step));
      this.unacked = this.unacked.filter((id) => !ids.has(id));
      if (step.op === "ack") queue.ack([...ids]);
      else if (step.op === "requeue") await queue.requeue([...ids], { delayMs: step.delayMs });
      else await queue.bury([...ids], { reason: partOfLongerText(step.reason) });
    } else if (step.op === "restart") {
      [this.queue, this.unacked] = [undefined, []];
      await queue.close();
    }
  }
}

/** Plays a trace whose `check` is "heap", and weighs the process after each flush. */
export async function weighTrace(trace: Trace, { onRow }: RunSettings = {}): Promise<RunResult> {
  const load = new Load(trace);
  const emptyBytes = heldBytes();
  let memoryLimit = trace.options?.memoryLimit ?? 0;
  const counts = { traces: 1, steps: 0, "heap weighed": 0 };
  try {
    for (const step of trace.steps) {
      const [stepIndex, before] = [counts.steps++, { ...load.meter.io }];
      await load.play(step);
      const stats = load.queue?.stats();
      if (step.op === "squeeze") memoryLimit = step.bytes;
      onRow?.({ stepIndex, stats, memoryLimit, io: ioSince(before, load.meter.io), ...NO_MODEL });
      if (step.op !== "flush" || stats === undefined) continue;
      counts["heap weighed"]++;
      const most = 2 * stats.memoryBytes + slackBytes(memoryLimit);
      const real = (await lastingBytes(emptyBytes + most)) - emptyBytes;
      requireAtMost(
        MEMORY.realMemory,
        `bytes of heap and buffers, with memoryBytes at ${stats.memoryBytes}`,
        most,
        real,
      );
    }
    return { counts };
  } catch (error) {
    if (error instanceof Violation) return { counts, failure: failureOf(error, counts.steps - 1) };
    throw error;
  } finally {
    await load.machine.dispose();
  }
}

/**
 * A slice of a 32 MiB string. V8 keeps the whole string alive with the slice, so an engine that does not copy it leaks.
 */
function partOfLongerText(text: string | undefined): string | undefined {
  return text?.padEnd(2 ** 25).slice(0, text.length);
}

const NO_MODEL = { handovers: [], sizeOf: () => 0, modelReads: NO_READS, delivered: [], note: "" };
