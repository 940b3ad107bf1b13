import { openQueue } from "../../../../impl/index.js";
import { medians, memoryGauge, secondsOf, watchReads } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { bulkWindow, Load, MIB, Tally } from "../lab/load.js";
import { drainBatch } from "../subjects/varq.js";

export const MEMORY_LIMIT: number = 8 * MIB;
/** The drain keeps this many small bodies, spread over the backlog, to see what they pin. */
export const RETAINED = { bodies: 1000, largestBytes: 256 } as const;
/** Memory is measured this many times in each pass, outside the timed part. */
const READINGS = 12;
const CLEAN_REOPENS = 3;

export interface Backlog {
  readonly count: number;
  readonly size: number;
  /** Messages per publish. Default: `bulkWindow(size)`. */
  readonly window?: number;
  readonly transient?: boolean;
}

interface Placed extends Backlog {
  readonly directory: string;
}

interface Pass {
  readonly seconds: number;
  readonly peakBytes: number;
}

export interface Life extends Backlog {
  readonly fill: Pass;
  readonly drain: Pass;
  /** The rate of the fill's second half over that of its first. Like `reopen`, absent for transient messages. */
  readonly secondHalfPace?: number;
  readonly reopen?: { readonly peakBytes: number; readonly killedSeconds: number; readonly cleanSeconds: number };
}

/** Fills half, is killed, recovers, fills the rest, is killed, reopens several times, and drains. */
export function live(lab: Lab, backlog: Backlog): Promise<Life> {
  const module = import.meta.url;
  return lab.inDirectory(async (directory) => {
    const placed = { ...backlog, directory };
    if (backlog.transient) return { ...backlog, ...(await lab.run(module, fillAndDrain, placed)) };
    const half = Math.ceil(backlog.count / 2);
    const first = await lab.run(module, fillPart, { ...placed, from: 0, to: half }, "kill");
    const second = await lab.run(module, fillPart, { ...placed, from: half, to: backlog.count }, "kill");
    const killed = await lab.run(module, timeReopen, placed);
    const clean = await medians(CLEAN_REOPENS, () => lab.run(module, timeReopen, placed));
    return {
      ...backlog,
      fill: { seconds: first.seconds + second.seconds, peakBytes: Math.max(first.peakBytes, second.peakBytes) },
      secondHalfPace: first.seconds / second.seconds,
      reopen: { peakBytes: second.openPeakBytes, killedSeconds: killed.seconds, cleanSeconds: clean.seconds },
      drain: await lab.run(module, drainAll, placed),
    };
  });
}

/** Leaves the queue open, because the caller kills this process. */
export async function fillPart(part: Placed & { from: number; to: number }): Promise<Pass & { openPeakBytes: number }> {
  const { fill, openPeakBytes } = await openGauged(part);
  return { ...(await fill(part.from, part.to)), openPeakBytes };
}

export async function drainAll(backlog: Placed): Promise<Pass> {
  return (await openGauged(backlog)).drain();
}

export async function fillAndDrain(backlog: Placed): Promise<{ fill: Pass; drain: Pass }> {
  const { fill, drain } = await openGauged(backlog);
  return { fill: await fill(0, backlog.count), drain: await drain() };
}

export async function timeReopen({ directory, count }: Placed): Promise<{ seconds: number }> {
  // Load the lock addon before timing: its fixed cost would hide how reopening grows with the backlog.
  await (await openQueue(`${directory}.warm-up`)).close();
  const start = performance.now();
  const queue = await openQueue(directory, { memoryLimit: MEMORY_LIMIT });
  const seconds = (performance.now() - start) / 1000;
  const { ready } = queue.stats();
  await queue.close();
  if (ready !== count) throw new Error(`${count} messages were confirmed, but the reopened queue holds ${ready}`);
  return { seconds };
}

interface Gauged {
  readonly openPeakBytes: number;
  fill(from: number, to: number): Promise<Pass>;
  drain(): Promise<Pass>;
}

async function openGauged({ directory, count, size, window, transient }: Placed): Promise<Gauged> {
  const load = new Load(size, window ?? bulkWindow(size));
  const held = memoryGauge();
  let opening = true;
  let reads = 0;
  let openPeakBytes = 0;
  const disk = watchReads(() => {
    // Measure after each of the first reads, then ever more rarely, in case recovery makes thousands.
    if (opening && (++reads <= 32 || Number.isInteger(Math.sqrt(reads))))
      openPeakBytes = Math.max(openPeakBytes, held());
  });
  const queue = await openQueue(directory, { memoryLimit: MEMORY_LIMIT, disk });
  opening = false;

  /** Calls `step`, which gives whether there is more to do, about `steps` times. */
  const pass = async (steps: number, step: () => Promise<boolean>): Promise<Pass> => {
    let [seconds, peakBytes, more] = [0, 0, true];
    while (more) {
      seconds += await secondsOf(async () => {
        for (let taken = 0; more && taken < steps / READINGS; taken++) more = await step();
      });
      peakBytes = Math.max(peakBytes, held());
    }
    return { seconds, peakBytes };
  };

  return {
    openPeakBytes: Math.max(openPeakBytes, held()),
    fill(from, to) {
      const windows = load.windows(from, to);
      return pass((to - from) / load.window, async () => {
        const next = windows.next();
        if (next.done) return false;
        await queue.publishBatch(next.value, { persistent: !transient });
        if (transient) await queue.flush();
        return true;
      });
    },
    async drain() {
      const tally = new Tally(load, "ends");
      const retained: Buffer[] = [];
      const every = size <= RETAINED.largestBytes ? Math.ceil(count / RETAINED.bodies) : Number.POSITIVE_INFINITY;
      const take = (body: Buffer): void => {
        if (tally.count % every === 0) retained.push(body);
        tally.take(body);
      };
      const drained = await pass(count / bulkWindow(size), () => drainBatch(queue, bulkWindow(size), take));
      await queue.close();
      tally.expect(count);
      if (!retained.every((body, nth) => body.equals(load.body(nth && nth * every)))) {
        throw new Error("a retained body changed after its delivery");
      }
      return drained;
    },
  };
}
