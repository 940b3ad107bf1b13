import { DEFAULTS, openQueue } from "../../../../impl/index.js";
import { medians, secondsOf } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { bulkWindow, Load, MIB, Tally } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, figure } from "../report/text.js";
import { drainBatches, publishBatches } from "../subjects/varq.js";

/** A backlog that fits in the limit, and one that does not. */
const BACKLOGS = [
  { bytes: 24 * MIB, messages: 100_000 },
  { bytes: 256 * MIB, messages: 2_000_000 },
];

interface Backlog {
  readonly directory: string;
  readonly size: number;
  readonly count: number;
}

export async function measureTransient(backlog: Backlog): Promise<Record<"publish" | "drain" | "paged", number>> {
  const { directory, size, count } = backlog;
  const load = new Load(size, bulkWindow(size));
  const tally = new Tally(load, "ends");
  const queue = await openQueue(directory);
  const publishSeconds = await secondsOf(async () => {
    await publishBatches(queue, load.windows(0, count), { persistent: false });
    await queue.flush();
  });
  const paged = 1 - queue.stats().states.alpha / count;
  const drainSeconds = await secondsOf(() => drainBatches(queue, load.window, tally.take));
  await queue.close();
  tally.expect(count);
  return { publish: count / publishSeconds, drain: count / drainSeconds, paged };
}

export async function transient(lab: Lab, size: number, rounds: number): Promise<Section> {
  const child = lab.spawn();
  const data = [];
  for (const most of BACKLOGS) {
    const count = Math.min(most.messages, Math.ceil(most.bytes / size));
    const figures = await medians(rounds, () =>
      lab.inDirectory((directory) => child.run(import.meta.url, measureTransient, { directory, size, count })),
    );
    data.push({ size, count, ...figures });
  }
  await child.stop();
  return {
    name: "transient",
    caption: `Transient ${bytes(size)} messages under a ${bytes(DEFAULTS.memoryLimit)} limit; thousands a second`,
    table: [
      ["backlog", "paged out", "publish", "drain"],
      ...data.map((row) => [
        bytes(row.count * size),
        `${Math.round(row.paged * 100)}%`,
        figure(row.publish / 1000),
        figure(row.drain / 1000),
      ]),
    ],
    verdicts: [],
    data,
  };
}
