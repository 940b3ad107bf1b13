// One sample of one subject, in the subject's own process. It throws unless what comes out is what went in.
import { execFileSync } from "node:child_process";
import { createHistogram } from "node:perf_hooks";
import { filesIn, type Timing, timed } from "../lab/gauges.js";
import { bulkWindow, Load, Tally } from "../lab/load.js";
import { SUBJECTS, type Subject, type SubjectName } from "../subjects/index.js";
import type { Site, Store } from "../subjects/store.js";

export const RATES_MODULE: string = import.meta.url;

export interface Sample extends Site {
  readonly subject: SubjectName;
  /** How long publishing goes on. */
  readonly seconds: number;
  /** How many messages a drain or a steady state starts with. */
  readonly backlog: number;
}

export interface Figures extends Omit<Timing, "seconds"> {
  /** Messages a second. */
  readonly rate: number;
  readonly confirmP50Ms?: number;
  readonly confirmP99Ms?: number;
}

const MEASURES = { publish, steady, drain, cold: drain, clients, work: clients, "work-headers": clients };
const HEADERS = { tenant: "acme", traceparent: "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01" };

/** Gives `undefined` for a cold drain that turned out to be served from the page cache. */
export function measure(sample: Sample): Promise<Figures | undefined> {
  return MEASURES[sample.kind](sample);
}

async function publish(sample: Sample): Promise<Figures> {
  const load = new Load(sample.size, sample.window);
  const timing = await opened(sample, (store) => timed(() => store.publish(load.lasting(sample.seconds))));
  await checkRest(sample, new Tally(load, "every byte"), load.next);
  return figures(load.next, timing);
}

async function steady(sample: Sample): Promise<Figures> {
  const load = new Load(sample.size, sample.window, sample.backlog);
  const tally = new Tally(load, "ends");
  const result = await opened(sample, async (store) => {
    await fill(sample, store);
    // An untimed run first, so that a subject that reuses freed space has some.
    await store.steady?.(load.lasting(sample.seconds / 2), tally.take);
    const before = load.next;
    const timing = await timed(async () => store.steady?.(load.lasting(sample.seconds), tally.take));
    return figures(load.next - before, timing);
  });
  if (SUBJECTS[sample.subject].role !== "ceiling") tally.expect(load.next - sample.backlog);
  await checkRest(sample, new Tally(load, "every byte", tally.count), load.next);
  return result;
}

async function drain(sample: Sample): Promise<Figures | undefined> {
  // However it is drained, varq's backlog is written the same way.
  const filler = SUBJECTS[sample.subject].role === "varq" ? "varq" : sample.subject;
  await opened({ ...sample, subject: filler }, (store) => fill(sample, store));
  const tally = new Tally(new Load(sample.size, sample.window), "ends");
  const blocksBefore = process.resourceUsage().fsRead;
  const timing = await opened(sample, (store) => {
    // After the open, because some subjects rewrite files as they open.
    if (sample.kind === "cold") for (const file of filesIn(sample.directory)) evict(file);
    return timed(() => store.drain(sample.window, tally.take));
  });
  const wasCold = (process.resourceUsage().fsRead - blocksBefore) * 512 >= (sample.backlog * sample.size) / 2;
  tally.expect(sample.backlog);
  await checkRest(sample, tally, sample.backlog);
  return sample.kind === "cold" && !wasCold ? undefined : figures(sample.backlog, timing);
}

/** Each producer publishes its next message when its last is confirmed. The clock stops at the last ack. */
async function clients(sample: Sample): Promise<Figures> {
  const queue = await (SUBJECTS[sample.subject] as Required<Subject>).jobs(sample);
  const owed = new Set<number>();
  const confirms = createHistogram();
  const headers = sample.kind === "work-headers" ? HEADERS : undefined;
  let [published, wrong] = [0, 0];
  const produce = async (deadline: number): Promise<void> => {
    for (let start = performance.now(); start < deadline; start = performance.now()) {
      owed.add(published);
      await queue.publish(`${published++}`.padEnd(sample.size, "x"), headers);
      confirms.record(Math.ceil((performance.now() - start) * 1e6));
    }
  };
  const timing = await timed(async () => {
    const deadline = performance.now() + sample.seconds * 1000;
    let onEmpty: (() => void) | undefined;
    queue.consume(sample.window, (body, given) => {
      // Errors are counted, since a queue would treat a throw as a failed job and retry it.
      const whole = body.length >= sample.size && given?.traceparent === headers?.traceparent;
      if (!owed.delete(Number.parseInt(body, 10)) || !whole) wrong++;
      if (owed.size === 0) onEmpty?.();
    });
    await Promise.all(Array.from({ length: sample.window }, () => produce(deadline)));
    if (owed.size > 0) await new Promise<void>((resolve) => (onEmpty = resolve));
    await queue.settle?.();
  });
  await queue.close();
  if (wrong > 0) throw new Error(`${wrong} deliveries were repeated or changed`);
  const [confirmP50Ms, confirmP99Ms] = [confirms.percentile(50) / 1e6, confirms.percentile(99) / 1e6];
  return { ...figures(published, timing), confirmP50Ms, confirmP99Ms };
}

function figures(messages: number, { seconds, ...delays }: Timing): Figures {
  return { rate: messages / seconds, ...delays };
}

function fill({ size, backlog }: Sample, store: Store): Promise<void> {
  return store.publish(new Load(size, bulkWindow(size)).windows(0, backlog));
}

/** Reopens the subject, which must hold the rest of the load up to `end`, and nothing else. */
async function checkRest(sample: Sample, tally: Tally, end: number): Promise<void> {
  if (SUBJECTS[sample.subject].role === "ceiling") return;
  await opened(sample, (store) => store.drain(bulkWindow(sample.size), tally.take));
  tally.expect(end);
}

async function opened<Result>(sample: Sample, use: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await (SUBJECTS[sample.subject] as Required<Subject>).store(sample);
  const result = await use(store);
  await store.close();
  return result;
}

function evict(file: string): void {
  execFileSync("dd", [`if=${file}`, "iflag=nocache", "count=0", "status=none"]);
}
