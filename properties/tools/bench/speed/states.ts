import { openQueue } from "../../../../impl/index.js";
import { medians, memoryGauge, watchReads } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { bulkWindow, Load, MIB, Tally } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, figure } from "../report/text.js";
import { drainSingles, publishBatches } from "../subjects/varq.js";

const STATES = ["alpha", "beta", "gamma", "delta"] as const;
const ROOMY = 1024 * MIB;
const BACKLOG = { messages: 200_000, bytes: 64 * MIB };
/** The share of the backlog used without read-ahead, which is slow: each fetch goes to the thread pool. */
const UNAIDED_SHARE = 1 / 8;

interface Backlog {
  readonly directory: string;
  readonly size: number;
  readonly count: number;
  readonly state: (typeof STATES)[number];
  readonly readAheadBytes: number | undefined;
}

/** `share` is how much of the backlog was in the state. The rest are per message. */
type Figure = "share" | "ramBytes" | "cpuMicroseconds" | "reads";

export async function measureState(backlog: Backlog): Promise<Record<Figure, number>> {
  const { directory, size, count, state, readAheadBytes } = backlog;
  const load = new Load(size, bulkWindow(size));
  const tally = new Tally(load, "ends");
  let reads = 0;
  const disk = watchReads(() => reads++);
  // The oldest index page never rolls into delta, so a backlog within one page stays beta or gamma.
  const pageEntries = state === "beta" || state === "gamma" ? count : undefined;
  const queue = await openQueue(directory, { memoryLimit: ROOMY, readAheadBytes, pageEntries, disk });
  const held = memoryGauge();
  await publishBatches(queue, load.windows(0, count), { persistent: state !== "beta" });
  if (state !== "alpha") await queue.setMemoryLimit(0);
  // Raising the limit reads nothing, and leaves room for read-ahead.
  await queue.setMemoryLimit(ROOMY);
  await queue.flush();
  const share = queue.stats().states[state] / count;
  const ramBytes = held() / count;

  reads = 0;
  const before = process.cpuUsage();
  await drainSingles(queue, 1024, tally.take);
  const { user, system } = process.cpuUsage(before);
  const figures = { share, ramBytes, cpuMicroseconds: (user + system) / count, reads: reads / count };
  await queue.close();
  tally.expect(count);
  return figures;
}

export async function states(lab: Lab, size: number, rounds: number): Promise<Section> {
  const count = Math.min(BACKLOG.messages, Math.ceil(BACKLOG.bytes / size));
  const child = lab.spawn();
  const measure = (backlog: Omit<Backlog, "directory">): Promise<Record<Figure, number>> =>
    lab.inDirectory((directory) => child.run(import.meta.url, measureState, { ...backlog, directory }));
  const data = [];
  for (const state of STATES) {
    const usual = await medians(rounds, () => measure({ size, count, state, readAheadBytes: undefined }));
    const unaided = await measure({ size, count: Math.ceil(count * UNAIDED_SHARE), state, readAheadBytes: 0 });
    data.push({ state, size, usual, unaided });
  }
  await child.stop();
  return {
    name: "states",
    caption: `What one ${bytes(size)} message costs in each state`,
    table: [
      ["state", "share of backlog", "RAM, bytes", "CPU, µs", "reads", "CPU, no read-ahead", "reads, no read-ahead"],
      ...data.map(({ state, usual, unaided }) => [
        state,
        `${Math.round(usual.share * 100)}%`,
        figure(usual.ramBytes),
        figure(usual.cpuMicroseconds),
        usual.reads.toFixed(4),
        figure(unaided.cpuMicroseconds),
        unaided.reads.toFixed(4),
      ]),
    ],
    verdicts: [],
    data,
  };
}
