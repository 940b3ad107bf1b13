// Not a queue, but an upper bound: the least work that a queue must do, done in the fastest way known here.
import * as fs from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { crc32 } from "node:zlib";
import { MIB } from "../lab/load.js";
import type { Site, Store } from "./store.js";

// `@types/node` does not declare it; only the DOM types do.
declare const WebAssembly: { Memory: new (pages: { initial: number }) => { buffer: ArrayBuffer } };

const { O_RDWR, O_CREAT, O_DSYNC, O_DIRECT } = fs.constants;
const PAGE_BYTES = 4096;
const PIECE_BYTES = MIB / 2;
const RING_BYTES = 16 * MIB;
// Direct writes need page-aligned memory, and this is the only kind that Node gives.
const stage = Buffer.from(new WebAssembly.Memory({ initial: RING_BYTES / 65_536 }).buffer).fill(1);
const write = promisify(fs.write);

export async function openCeiling({ directory, size, kind }: Site): Promise<Store> {
  // Overwriting means that no sync has to record a new length, and a direct write saves a copy.
  const ring = fs.openSync(join(directory, "ring"), O_RDWR | O_CREAT | O_DSYNC | O_DIRECT);
  fs.writeSync(ring, stage, 0, RING_BYTES, 0);
  const log = fs.openSync(join(directory, "log"), "a+");
  let position = 0;

  /** Copies and checksums the bodies. Full pieces are written on the thread pool meanwhile, and the rest on this thread. */
  async function commit(bodies: readonly Buffer[]): Promise<void> {
    const writes: Promise<unknown>[] = [];
    let filled = 0;
    for (const body of bodies) {
      for (let copied = 0; copied < size; ) {
        const length = Math.min(size - copied, PIECE_BYTES - filled);
        stage.set(length === size ? body : body.subarray(copied, copied + length), filled);
        copied += length;
        filled += length;
        if (filled < PIECE_BYTES) continue;
        writes.push(write(ring, stage, 0, filled, seal(filled)));
        filled = 0;
      }
    }
    const padded = Math.ceil(filled / PAGE_BYTES) * PAGE_BYTES;
    if (filled > 0) fs.writeSync(ring, stage, 0, padded, seal(padded));
    await Promise.all(writes);
  }

  /** Checksums what is staged, and gives its place in the file. */
  function seal(bytes: number): number {
    crc32(stage.subarray(0, bytes));
    if (position + bytes > RING_BYTES) position = 0;
    position += bytes;
    return position - bytes;
  }

  async function commitEach(windows: Iterable<Buffer[]>): Promise<void> {
    for (const bodies of windows) await commit(bodies);
  }

  return {
    async publish(windows) {
      if (kind !== "drain" && kind !== "cold") return commitEach(windows);
      for (const bodies of windows) fs.writevSync(log, bodies);
      fs.fdatasyncSync(log);
    },
    // Only the publishes cost I/O: a steady backlog can stay in RAM, and its acks can share their write.
    steady: commitEach,
    async drain(window, take) {
      const buffer = Buffer.allocUnsafe(Math.ceil(PIECE_BYTES / size) * size);
      let taken = 0;
      const ack = (): number => fs.writeSync(ring, stage, 0, PAGE_BYTES, 0);
      for (let bytes = fs.readSync(log, buffer); bytes > 0; bytes = fs.readSync(log, buffer)) {
        crc32(buffer.subarray(0, bytes));
        for (let start = 0; start < bytes; start += size) {
          take(buffer.subarray(start, start + size));
          if (++taken % window === 0) ack();
        }
      }
      ack();
    },
    close: async () => [ring, log].forEach(fs.closeSync),
  };
}
