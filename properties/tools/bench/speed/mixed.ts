import { createHistogram, monitorEventLoopDelay } from "node:perf_hooks";
import { openQueue } from "../../../../impl/index.js";
import { medians, secondsOf } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { Load, Tally } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, figure } from "../report/text.js";

const SECONDS = 1;
const FETCH_WINDOW = 1024;
const NS_PER_MS = 1e6;

interface Mix {
  readonly directory: string;
  readonly size: number;
  readonly window: number;
}

type Figure = "rate" | `${"confirm" | "deliver" | "loop"}${"P50" | "P99"}Ms` | "loopMaxMs";

/** One publisher sends window after window, while one consumer fetches and acks. */
export async function measureMixed({ directory, size, window }: Mix): Promise<Record<Figure, number>> {
  const load = new Load(size, window);
  const tally = new Tally(load, "ends");
  const queue = await openQueue(directory);
  const [confirm, deliver, loop] = [createHistogram(), createHistogram(), monitorEventLoopDelay({ resolution: 1 })];
  const sentAt: number[] = [];
  const sinceSent = (nth: number): number => Math.ceil((performance.now() - (sentAt[nth] as number)) * NS_PER_MS);
  const published = new AbortController();

  const publish = async (): Promise<void> => {
    const deadline = performance.now() + SECONDS * 1000;
    for (const bodies of load.windows(0, Number.POSITIVE_INFINITY)) {
      sentAt.push(performance.now());
      await queue.publishBatch(bodies);
      confirm.record(sinceSent(sentAt.length - 1));
      if (performance.now() >= deadline) break;
    }
    published.abort();
  };
  const consume = async (): Promise<void> => {
    const waiting = { waitMs: Number.POSITIVE_INFINITY, signal: published.signal };
    while (!published.signal.aborted || queue.stats().ready > 0) {
      const batch = await queue.fetchBatch(FETCH_WINDOW, published.signal.aborted ? {} : waiting);
      for (const { body } of batch) {
        tally.take(body);
        if (tally.count % window === 0) deliver.record(sinceSent(tally.count / window - 1));
      }
      if (batch.length > 0) queue.ack(batch.map(({ id }) => id));
    }
    await queue.flush();
  };

  loop.enable();
  const seconds = await secondsOf(() => Promise.all([consume(), publish()]));
  loop.disable();
  await queue.close();
  tally.expect(sentAt.length * window);
  return {
    rate: tally.count / seconds,
    confirmP50Ms: confirm.percentile(50) / NS_PER_MS,
    confirmP99Ms: confirm.percentile(99) / NS_PER_MS,
    deliverP50Ms: deliver.percentile(50) / NS_PER_MS,
    deliverP99Ms: deliver.percentile(99) / NS_PER_MS,
    loopP50Ms: loop.percentile(50) / NS_PER_MS,
    loopP99Ms: loop.percentile(99) / NS_PER_MS,
    loopMaxMs: loop.max / NS_PER_MS,
  };
}

export async function mixed(lab: Lab, size: number, windows: readonly number[], rounds: number): Promise<Section> {
  const child = lab.spawn();
  const data = [];
  for (const window of windows) {
    const figures = await medians(rounds, () =>
      lab.inDirectory((directory) => child.run(import.meta.url, measureMixed, { directory, size, window })),
    );
    data.push({ size, window, ...figures });
  }
  await child.stop();
  const list = (...values: number[]): string => values.map(figure).join(" / ");
  return {
    name: "mixed",
    caption: `Publishing and consuming at once, ${bytes(size)} bodies; times in milliseconds`,
    table: [
      ["window", "thousands a second", "confirm p50 / p99", "delivery p50 / p99", "1 ms timer p50 / p99 / max"],
      ...data.map((row) => [
        String(row.window),
        figure(row.rate / 1000),
        list(row.confirmP50Ms, row.confirmP99Ms),
        list(row.deliverP50Ms, row.deliverP99Ms),
        list(row.loopP50Ms, row.loopP99Ms, row.loopMaxMs),
      ]),
    ],
    verdicts: [],
    data,
  };
}
