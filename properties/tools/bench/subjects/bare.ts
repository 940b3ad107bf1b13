import { closeSync, existsSync, fdatasyncSync, openSync, readSync, writeSync, writevSync } from "node:fs";
import { join } from "node:path";
import { realDisk } from "../../../../impl/files/real-disk.js";
import { MIB } from "../lab/load.js";
import type { OpenStore, Site, Store } from "./store.js";

// The physical limit: blocking calls on one file, with no framing, checksum or recovery.
// The file's first block holds the offsets of the head and the tail, and the bodies follow.
const HEADER_BYTES = 4096;
// Overwriting spares each sync a change of the file's length, which is most of a small window's cost.
const ZEROED_BYTES = 32 * MIB;
// The allocator recycles buffers of this size. A huge one would be fresh memory, with a fault for each page.
const CHUNK_BYTES = 64 * 1024;

export const openBare: OpenStore = (site) => open(site, false);
/** The limit for whoever must not block the event loop: each write goes through the thread pool. */
export const openBareAsync: OpenStore = (site) => open(site, true);

async function open({ directory, size }: Site, offThread: boolean): Promise<Store> {
  const path = join(directory, "log");
  const fresh = !existsSync(path);
  const fd = openSync(path, fresh ? "w+" : "r+");
  const offsets = Float64Array.of(HEADER_BYTES, HEADER_BYTES);
  if (fresh) {
    // A block at a time, because one large write makes large cache pages, which are slow to sync in part.
    const zeros = Buffer.alloc(HEADER_BYTES);
    for (let bytes = 0; bytes < ZEROED_BYTES; bytes += zeros.length) writeSync(fd, zeros);
    fdatasyncSync(fd);
  } else {
    readSync(fd, offsets, 0, offsets.byteLength, 0);
  }
  let [head = 0, tail = 0] = offsets;
  const saveOffsets = (): void => {
    offsets.set([head, tail]);
    writeSync(fd, offsets, 0, offsets.byteLength, 0);
    fdatasyncSync(fd);
  };
  return {
    async publish(windows) {
      if (offThread) {
        tail = await writeOffThread(path, windows, tail);
        return;
      }
      for (const bodies of windows) {
        tail += writevSync(fd, bodies, tail);
        fdatasyncSync(fd);
      }
    },
    async drain(window, take) {
      const chunkBytes = Math.ceil(CHUNK_BYTES / size) * size;
      while (head < tail) {
        const end = Math.min(head + window * size, tail);
        while (head < end) {
          const chunk = Buffer.allocUnsafe(Math.min(chunkBytes, end - head));
          head += readSync(fd, chunk, 0, chunk.length, head);
          for (let start = 0; start < chunk.length; start += size) take(chunk.subarray(start, start + size));
        }
        saveOffsets();
      }
    },
    async close() {
      saveOffsets();
      closeSync(fd);
    },
  };
}

async function writeOffThread(path: string, windows: Iterable<Buffer[]>, start: number): Promise<number> {
  const file = await realDisk.open(path, { mode: "update", writeThrough: true });
  let end = start;
  for (const bodies of windows) end += await file.write(bodies, end);
  await file.close();
  return end;
}
