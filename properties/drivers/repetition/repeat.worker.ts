import { createRequire } from "node:module";
import { compileFunction } from "node:vm";
import type { openQueue } from "../../../impl/index.js";
import type { Trace } from "../../trace/schema.js";
import { Cycler } from "./cycler.js";
import { weighAllocationsOf } from "./retained.js";
import { countWorkOf } from "./work.js";

export interface Order {
  readonly trace: Trace;
  /** The engine, as one CommonJS script. */
  readonly engine: string;
}

export interface Measured {
  readonly cycles: number;
  /** A description of the growth, if any was found. */
  readonly excess?: string;
}

const SCRIPT = "varq-engine";

const WARM_UP_CYCLES = 50;
/** The time that passes in each cycle: enough for timers to fire, but not for the queue to count as idle. */
const CYCLE_MS = 10;
/** A cycle with a reopen costs as much as this many others, and counts as that many. */
const REOPEN_CYCLES = 5;
/** In cycles. Each window is about as long as all before it, so an array that grows by doubling grows in every one. */
const LEAK_WINDOWS = [100, 400, 800, 1600, 3200, 6400];
/** A cache levels off, but a leak never pauses. So one window of this many cycles with no growth rules a leak out. */
const LEAST_TELLING_CYCLES = 400;
/** Per cycle. Less than one element of an array. */
const LEAST_LEAK_BYTES = 6;

/**
 * Numbers of cycles. A cost may grow up to a bound in the engine, so growth counts only if it lasts to the last size.
 */
const GROWTH_SIZES = [150, 1500, 7500];
const PARTS = 30;
/** How much the work per cycle may rise for each extra cycle. Even the cheapest scan of the `crowd` adds more. */
const MOST_SLOPE = 0.4;

/** repeat.ts prepends its definition to this script. */
declare const order: Order;
const { trace, engine } = order;

function loadEngine(): typeof openQueue {
  const module = { exports: { openQueue: undefined as never } };
  compileFunction(engine, ["module", "require"], { filename: SCRIPT })(module, createRequire(import.meta.url));
  return module.exports.openQueue;
}

async function seekLeak(): Promise<Measured> {
  const cycler = new Cycler(loadEngine(), trace);
  const weight = trace.steps.some(({ op }) => op === "restart") ? REOPEN_CYCLES : 1;
  let cycles = 0;
  async function repeat(more: number): Promise<void> {
    for (const end = cycles + more; cycles < end; cycles += weight) {
      await cycler.repeat(trace.steps, 1);
      await cycler.empty();
      await cycler.repeat([{ op: "wait", ms: CYCLE_MS }], 1);
    }
    await cycler.repeat([{ op: "flush" }], 1);
  }
  await cycler.start();
  await cycler.repeat(trace.crowd ?? [], 1);
  cycler.abandon();
  await repeat(WARM_UP_CYCLES);
  const weigh = await weighAllocationsOf(SCRIPT);
  let kept = await weigh();
  const rates: number[] = [];
  for (const window of LEAK_WINDOWS) {
    const before = kept.bytes;
    await repeat(window);
    kept = await weigh();
    rates.push(Math.round((kept.bytes - before) / window));
    // Over a short window, chance can hide a small leak.
    if (window >= LEAST_TELLING_CYCLES && (rates.at(-1) as number) < LEAST_LEAK_BYTES) return { cycles };
  }
  return {
    cycles,
    excess: `bytes kept for each cycle: ${rates.map((rate) => rate * weight).join(", ")}; most were allocated in ${kept.mostBy}`,
  };
}

async function seekGrowth(): Promise<Measured> {
  const workDone = await countWorkOf(SCRIPT);
  const open = loadEngine();
  const costs: number[] = [];
  let cycles = 0;
  for (const [at, size] of GROWTH_SIZES.entries()) {
    const cycler = new Cycler(open, trace);
    await cycler.start();
    await workDone();
    const most = at === 0 ? 0 : (costs.at(-1) as number) + MOST_SLOPE * (size - (GROWTH_SIZES[at - 1] as number));
    // The last size stops as soon as it has cost too much, since finishing would be slow if a call is quadratic.
    const enough = at === GROWTH_SIZES.length - 1 ? most * size : Infinity;
    let work = 0;
    for (const steps of [trace.crowd ?? [], trace.steps]) {
      for (let part = 0; part < PARTS && work <= enough; part++) {
        await cycler.repeat(steps, size / PARTS);
        if (enough < Infinity) work += await workDone();
      }
    }
    if (work <= enough) await cycler.restart().then(() => cycler.empty());
    cycles += size;
    const cost = Math.ceil((work + (await workDone())) / size);
    if (cost === 0) throw new Error("V8 counted no work.");
    if (cost <= most) return { cycles };
    costs.push(cost);
  }
  return {
    cycles,
    excess: `work for each cycle, with ${GROWTH_SIZES.join(", ")} of them: ${costs.join(", ")} or more`,
  };
}

void (trace.check === "leak" ? seekLeak() : seekGrowth()).then((measured) => console.log(JSON.stringify(measured)));
