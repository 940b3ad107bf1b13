import { execFileSync } from "node:child_process";
import { filesIn, secondsOf } from "../lab/gauges.js";
import { Load, MIB, Tally } from "../lab/load.js";
import { SUBJECTS, type SubjectName } from "../subjects/index.js";
import type { Site, Store } from "../subjects/store.js";

export const RATES_MODULE: string = import.meta.url;

/** `cold` is a drain whose files were dropped from the page cache. */
export const COMPARED = ["publish", "drain", "cold"] as const;

export interface Workload {
  readonly kind: (typeof COMPARED)[number];
  readonly size: number;
  readonly window: number;
}

export interface Sample extends Workload, Site {
  readonly subject: SubjectName;
  /** How long a publish lasts. */
  readonly seconds: number;
  /** How many messages a drain finds. */
  readonly backlog: number;
}

/** Messages a second. Throws unless the subject gives back exactly what it was given, and then nothing more. */
export function measureRate(sample: Sample): Promise<number | undefined> {
  return sample.kind === "publish" ? publishRate(sample) : drainRate(sample);
}

async function publishRate(sample: Sample): Promise<number> {
  const load = new Load(sample.size, sample.window);
  let count = 0;
  function* untilTimeIsUp(): Generator<Buffer[]> {
    const deadline = performance.now() + sample.seconds * 1000;
    for (const bodies of load.windows(0, Number.POSITIVE_INFINITY)) {
      count += bodies.length;
      yield bodies;
      if (performance.now() >= deadline) return;
    }
  }
  const seconds = await timeOpened(sample, (store) => store.publish(untilTimeIsUp()));
  const tally = new Tally(load, "every byte");
  await opened(sample, (store) => store.drain(bulkWindow(sample.size), tally.take));
  tally.expect(count);
  return count / seconds;
}

async function drainRate(sample: Sample): Promise<number | undefined> {
  const load = new Load(sample.size, bulkWindow(sample.size));
  // However it is drained, varq's backlog is written the same way.
  const filler = SUBJECTS[sample.subject].role === "varq" ? "varq" : sample.subject;
  await opened({ ...sample, subject: filler }, (store) => store.publish(load.windows(0, sample.backlog)));
  const tally = new Tally(load, "ends");
  const blocksBefore = process.resourceUsage().fsRead;
  const seconds = await timeOpened(sample, (store) => store.drain(sample.window, tally.take), sample.kind === "cold");
  const blocksRead = process.resourceUsage().fsRead - blocksBefore;
  // Whatever the drain failed to remove comes back here, and spoils the tally.
  await opened(sample, (store) => store.drain(sample.window, tally.take));
  tally.expect(sample.backlog);
  const wasCold = blocksRead * 512 >= (sample.backlog * sample.size) / 2;
  return sample.kind === "cold" && !wasCold ? undefined : sample.backlog / seconds;
}

/** The window for filling and checking, which no clock times. */
export function bulkWindow(size: number): number {
  return Math.min(1024, Math.ceil(MIB / size));
}

async function opened<Result>(sample: Sample, use: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await SUBJECTS[sample.subject].open(sample);
  const result = await use(store);
  await store.close();
  return result;
}

function timeOpened(sample: Sample, work: (store: Store) => Promise<void>, cold = false): Promise<number> {
  // No collection is forced here: it throws optimised code away, and the sample would then time the compiler.
  return opened(sample, (store) => {
    // After the open, because some subjects rewrite files as they open.
    if (cold) for (const file of filesIn(sample.directory)) evict(file);
    return secondsOf(() => work(store));
  });
}

function evict(file: string): void {
  execFileSync("dd", [`if=${file}`, "iflag=nocache", "count=0", "status=none"]);
}
