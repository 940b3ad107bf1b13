import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type Delivery, openQueue } from "../../../../impl/index.js";
import { diskBytes, memoryGauge } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { Load, MIB, Tally } from "../lab/load.js";
import type { Section, Verdict } from "../report/section.js";
import { bytes, figure, progress } from "../report/text.js";
import { publishBatches } from "../subjects/varq.js";
import { MEMORY_LIMIT } from "./backlog.js";

const SIZE = 256;
const WINDOW = 1000;
const STANDING_BACKLOG = 200_000;
/** Paced, so that ten minutes write gigabytes and not hundreds of them. */
const TURN_MS = 10;
const STUCK_TURNS = 500;
const TRANSIENT_EVERY = 8;
const READINGS = 120;

const GAUGES = {
  // `slack` is the growth allowed from the first third to the last, since sampling can miss a sawtooth's peak.
  heldBytes: { what: "held memory", show: bytes, slack: 2 * MIB },
  openFiles: { what: "descriptors of the whole process", show: String, slack: 4 },
  diskBytes: { what: "disk", show: bytes, slack: 32 * MIB },
};

type Reading = Record<keyof typeof GAUGES | "delivered", number>;

/** Each turn publishes a window and takes one, of which one message is requeued and one stays unacked for long. */
export async function measureSoak({ directory, seconds }: { directory: string; seconds: number }): Promise<Reading[]> {
  const load = new Load(SIZE, WINDOW);
  const tally = new Tally(load, "every byte");
  const held = memoryGauge();
  const queue = await openQueue(directory, { memoryLimit: MEMORY_LIMIT });
  await publishBatches(queue, load.windows(0, STANDING_BACKLOG));
  const windows = load.windows(STANDING_BACKLOG, Number.POSITIVE_INFINITY);
  const stuck: number[] = [];
  let turns = 0;

  const consume = async (): Promise<void> => {
    // One more than was published: the message that the turn before requeued.
    const batch = await queue.fetchBatch(WINDOW + Math.min(turns, 1));
    for (const { body, attempts } of batch) if (attempts === 1) tally.take(body);
    await queue.requeue((batch.pop() as Delivery).id);
    stuck.push((batch.pop() as Delivery).id);
    queue.ack([...batch.map(({ id }) => id), ...stuck.splice(0, stuck.length - STUCK_TURNS)]);
  };
  const turn = async (): Promise<void> => {
    const persistent = turns % TRANSIENT_EVERY !== 0;
    await Promise.all([queue.publishBatch(windows.next().value, { persistent }), consume(), sleep(TURN_MS)]);
    turns++;
  };

  while (turns < STUCK_TURNS) await turn();
  const readings: Reading[] = [];
  const start = performance.now();
  while (readings.length < READINGS) {
    do await turn();
    while (performance.now() - start < ((readings.length + 1) / READINGS) * seconds * 1000);
    await queue.flush();
    const openFiles = readdirSync("/proc/self/fd").length;
    readings.push({ heldBytes: held(), openFiles, diskBytes: diskBytes(directory), delivered: tally.count });
    if (readings.length % 12 === 0) progress(`soak: ${JSON.stringify(readings.at(-1))}`);
  }
  await queue.close();
  tally.expect(turns * WINDOW);
  return readings;
}

export async function soak(lab: Lab, seconds: number): Promise<Section> {
  const data = await lab.inDirectory((directory) => lab.run(import.meta.url, measureSoak, { directory, seconds }));
  const verdicts = Object.entries(GAUGES).map(([gauge, { what, show, slack }]): Verdict => {
    const values = data.map((reading) => reading[gauge as keyof Reading]);
    const [early, late] = [Math.max(...values.slice(0, READINGS / 3)), Math.max(...values.slice(-READINGS / 3))];
    return {
      what: `${what}: peak of the first third, then of the last`,
      goal: `grows ≤ ${show(slack)}`,
      measured: `${show(early)}, ${show(late)}`,
      holds: late <= early + slack,
    };
  });
  const caption = `A soak of ${seconds} s and ${figure(data.at(-1)?.delivered ?? 0)} messages`;
  return { name: "soak", caption: `${caption} under a memory limit of ${bytes(MEMORY_LIMIT)}`, verdicts, data };
}
