import seedrandom from "seedrandom";
import { openQueue } from "../../../../impl/index.js";
import { secondsOf } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { Load, Tally } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { figure, progress, times } from "../report/text.js";
import { drainBatches, publishBatches } from "../subjects/varq.js";

/** Quadratic time would give a ratio of 10. Logarithmic time and cache misses stay well below. */
const MOST_SLOWDOWN = 4;

const ORDERS = {
  "oldest first": (ids: number[]): number[] => ids,
  "newest first": (ids: number[]): number[] => ids.reverse(),
  shuffled(ids: number[]): number[] {
    const random = seedrandom("shuffled");
    return ids
      .map((id) => ({ id, place: random() }))
      .sort((a, b) => a.place - b.place)
      .map(({ id }) => id);
  },
};

interface Settling {
  readonly directory: string;
  readonly count: number;
  readonly call: "ack" | "requeue";
  readonly order: keyof typeof ORDERS;
}

/** Seconds per message to ack, or to requeue and deliver again, a whole backlog with one call a message. */
export async function measureSettling({ directory, count, call, order }: Settling): Promise<number> {
  const load = new Load(16, 1024);
  const queue = await openQueue(directory);
  await publishBatches(queue, load.windows(0, count));
  const fetched: number[] = [];
  for (let left = count; left > 0; left -= load.window) {
    for (const { id } of await queue.fetchBatch(load.window)) fetched.push(id);
  }
  const ids = ORDERS[order](fetched);
  const again = new Tally(load, "ends");
  const seconds = await secondsOf(async () => {
    for (const [nth, id] of ids.entries()) {
      if (call === "ack") queue.ack(id);
      else await queue.requeue(id);
      // Flush along the way, so that the queue must record the gaps between acks and not only the final state.
      if (nth % 10_000 === 0) await queue.flush();
    }
    await drainBatches(queue, load.window, again.take);
  });
  const { unacked } = queue.stats();
  await queue.close();
  again.expect(call === "ack" ? 0 : count);
  if (ids.length !== count || unacked !== 0) throw new Error(`of ${count}, ${ids.length} came and ${unacked} stayed`);
  return seconds / count;
}

export async function unacked(lab: Lab, count: number): Promise<Section> {
  const fewer = Math.ceil(count / 10);
  const child = lab.spawn();
  const data = [];
  for (const call of ["ack", "requeue"] as const) {
    for (const order of Object.keys(ORDERS) as Settling["order"][]) {
      progress(`${call}, ${order}`);
      const measure = (count: number): Promise<number> =>
        lab.inDirectory((directory) => child.run(import.meta.url, measureSettling, { directory, count, call, order }));
      // The first run only warms up the JIT, whose cost would otherwise lower the ratio.
      await measure(fewer);
      data.push({ call, order, fewerSeconds: await measure(fewer), seconds: await measure(count) });
    }
  }
  await child.stop();
  return {
    name: "unacked",
    caption: `Time per message with ${figure(count)} unacked, against ${figure(fewer)}`,
    verdicts: data.map(({ call, order, fewerSeconds, seconds }) => ({
      what: `${call}, ${order}`,
      goal: `≤ ${MOST_SLOWDOWN}x`,
      measured: `${figure(seconds * 1e6)} µs, ${times(seconds / fewerSeconds)}`,
      holds: seconds / fewerSeconds <= MOST_SLOWDOWN,
    })),
    data,
  };
}
