import { COSTS, openQueue } from "../../../../impl/index.js";
import { memoryGauge, secondsOf } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { Load } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, figure, progress } from "../report/text.js";
import { MEMORY_LIMIT } from "./backlog.js";

/** Well above `COSTS.parkedBytes`, so that bodies kept in RAM would show. */
const SIZE = 1024;
const WINDOW = 1000;

interface Delayed {
  readonly directory: string;
  readonly count: number;
}

/** Longer than the filling and a reopen take. Messages fall due out of id order, over one second. */
function delayOf(id: number, count: number): number {
  return 3000 + Math.ceil(count / 25) + ((id * 7919) % 1000);
}

/** Leaves the queue open, because the caller kills this process. */
export async function fillDelayed({ directory, count }: Delayed): Promise<{ seconds: number; heldBytes: number }> {
  const load = new Load(SIZE, WINDOW);
  const held = memoryGauge();
  const queue = await openQueue(directory, { memoryLimit: MEMORY_LIMIT });
  let id = 0;
  const seconds = await secondsOf(async () => {
    for (const bodies of load.windows(0, count)) {
      await Promise.all(bodies.map((body) => queue.publish(body, { delayMs: delayOf(id++, count) })));
    }
  });
  return { seconds, heldBytes: held() };
}

type Figure = "openSeconds" | "heldBytes" | "delayed" | "early" | "latestMs";

export async function drainDelayed({ directory, count }: Delayed): Promise<Record<Figure, number>> {
  const [load, seen] = [new Load(SIZE, WINDOW), new Uint8Array(count)];
  const held = memoryGauge();
  const start = performance.now();
  const queue = await openQueue(directory, { memoryLimit: MEMORY_LIMIT });
  const opened = { openSeconds: (performance.now() - start) / 1000, delayed: queue.stats().delayed, heldBytes: held() };
  let [taken, early, latestMs] = [0, 0, 0];
  while (taken < count) {
    const batch = await queue.fetchBatch(WINDOW, { waitMs: 2 * delayOf(0, count) });
    const now = Date.now();
    if (batch.length === 0) throw new Error(`only ${taken} of ${count} delayed messages came`);
    for (const { id, body, publishedAt } of batch) {
      if (seen[id] !== 0 || !body.equals(load.body(id))) throw new Error(`message ${id} is repeated or changed`);
      seen[id] = 1;
      const lateMs = now - publishedAt - delayOf(id, count);
      if (lateMs < 0) early++;
      latestMs = Math.max(latestMs, lateMs);
    }
    queue.ack(batch.map(({ id }) => id));
    taken += batch.length;
  }
  await queue.close();
  return { ...opened, early, latestMs };
}

export async function delayed(lab: Lab, count: number): Promise<Section> {
  progress("delayed messages");
  const data = await lab.inDirectory(async (directory) => ({
    fill: await lab.run(import.meta.url, fillDelayed, { directory, count }, "kill"),
    drain: await lab.run(import.meta.url, drainDelayed, { directory, count }),
  }));
  const { fill, drain } = data;
  const [held, most] = [Math.max(fill.heldBytes, drain.heldBytes), 2 * MEMORY_LIMIT + count * COSTS.parkedBytes];
  return {
    name: "delayed",
    caption: `${figure(count)} delayed messages of ${bytes(SIZE)}, under a memory limit of ${bytes(MEMORY_LIMIT)}`,
    table: [
      ["thousands published a second", "held", "reopen after a kill, ms", "most overdue, ms"],
      [figure(count / fill.seconds / 1000), bytes(held), figure(drain.openSeconds * 1000), figure(drain.latestMs)],
    ],
    verdicts: [
      {
        what: "delayed after the reopen",
        goal: `${count}`,
        measured: `${drain.delayed}`,
        holds: drain.delayed === count,
      },
      { what: "held", goal: `≤ ${bytes(most)}`, measured: bytes(held), holds: held <= most },
      { what: "delivered early", goal: "0", measured: `${drain.early}`, holds: drain.early === 0 },
    ],
    data,
  };
}
