import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { type Disk, realDisk } from "../../../../impl/index.js";
import { heldBytes } from "../../../drivers/heap/gauge.js";

/** Gives a function that measures heap and buffer bytes after a garbage collection, relative to now. */
export function memoryGauge(): () => number {
  const baseline = heldBytes();
  return () => heldBytes() - baseline;
}

export function filesIn(directory: string): string[] {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
}

export function diskBytes(directory: string): number {
  return sum(filesIn(directory).map((file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0));
}

/** The real disk, with a call after each read of a file. */
export function watchReads(onRead: () => void): Disk {
  return {
    ...realDisk,
    async open(path, options) {
      const file = await realDisk.open(path, options);
      const read = file.read.bind(file);
      file.read = (buffers, position) => read(buffers, position).finally(onRead);
      return file;
    },
  };
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export interface Timing {
  readonly seconds: number;
  /** How late a 1 ms timer fired. */
  readonly delayP99Ms: number;
  readonly delayMaxMs: number;
}

/** Forces no garbage collection first: that discards optimised code, and the timing would include recompiling. */
export async function timed(work: () => Promise<unknown>): Promise<Timing> {
  // `monitorEventLoopDelay` would report nothing of work that never lets a timer fire.
  const delays: number[] = [];
  let last = performance.now();
  const tick = (): void => {
    const now = performance.now();
    delays.push(Math.max(0, now - last - 1));
    last = now;
  };
  const timer = setInterval(tick, 1);
  const seconds = await secondsOf(work).finally(() => clearInterval(timer));
  tick();
  delays.sort((a, b) => a - b);
  return {
    seconds,
    delayP99Ms: Number(delays[Math.ceil(delays.length * 0.99) - 1]),
    delayMaxMs: Number(delays.at(-1)),
  };
}

export function ignore(): void {}

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

export function medianOfEach<Figures extends object>(samples: readonly Figures[]): Figures {
  const keys = Object.keys(samples[0] as object) as (keyof Figures)[];
  return Object.fromEntries(keys.map((key) => [key, median(samples.map((sample) => Number(sample[key])))])) as Figures;
}

/** Runs a measurement several times, and gives the median of each of its figures. */
export async function medians<Figures extends object>(
  rounds: number,
  measure: () => Promise<Figures>,
): Promise<Figures> {
  const samples: Figures[] = [];
  while (samples.length < rounds) samples.push(await measure());
  return medianOfEach(samples);
}
