import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Disk } from "../../../../impl/files/disk.js";
import { realDisk } from "../../../../impl/files/real-disk.js";
import { heldBytes } from "../../../drivers/heap/gauge.js";

/** Gives a gauge of heap and buffers after a collection, less what the process holds now. */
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

export function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] as number) + (sorted[Math.ceil(middle)] as number)) / 2;
}

/** Runs a measurement several times, and gives the median of each of its figures. */
export async function medians<Key extends string>(
  rounds: number,
  measure: () => Promise<Record<Key, number>>,
): Promise<Record<Key, number>> {
  const samples = [await measure()];
  while (samples.length < rounds) samples.push(await measure());
  const keys = Object.keys(samples[0] as object) as Key[];
  const entries = keys.map((key) => [key, median(samples.map((sample) => sample[key]))]);
  return Object.fromEntries(entries);
}
