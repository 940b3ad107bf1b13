import { MIB } from "../lab/load.js";
import { importPeer } from "../peers.js";
import type { Site, Store } from "./store.js";

interface Batch {
  put(key: string, value: Buffer): void;
  del(key: string): void;
  write(options: { sync: boolean }): Promise<void>;
}

interface Database {
  open(): Promise<void>;
  put(key: string, value: Buffer, options: { sync: boolean }): Promise<void>;
  getMany(keys: string[]): Promise<Buffer[]>;
  batch(): Batch;
  keys(options: object): { all(): Promise<string[]> };
  iterator(options: object): { nextv(size: number): Promise<[string, Buffer][]> };
  close(): Promise<void>;
}

const SYNC = { sync: true };
// Keys of one length sort as their numbers do.
const FIRST_KEY = 100_000_000;

export async function openLevel({ directory, size }: Site): Promise<Store> {
  const level = await importPeer<{ ClassicLevel: new (path: string, options: object) => Database }>("classic-level");
  // The bodies do not compress, and the write buffer is as large as varq's default memory limit.
  const db = new level.ClassicLevel(directory, {
    valueEncoding: "buffer",
    compression: false,
    writeBufferSize: 64 * MIB,
    blockSize: 64 * 1024,
  });
  await db.open();
  const [lastKey] = await db.keys({ reverse: true, limit: 1 }).all();
  let last = Number(lastKey ?? FIRST_KEY);
  const [firstKey] = await db.keys({ limit: 1 }).all();
  let head = Number(firstKey ?? last + 1);
  return {
    async publish(windows) {
      for (const bodies of windows) {
        if (bodies.length === 1) {
          await db.put(String(++last), bodies[0] as Buffer, SYNC);
          continue;
        }
        const batch = db.batch();
        for (const body of bodies) batch.put(String(++last), body);
        await batch.write(SYNC);
      }
    },
    async steady(windows, take) {
      for (const bodies of windows) {
        // By key, because an iterator does not see what is written after it was made.
        const keys = bodies.map(() => String(head++));
        for (const body of await db.getMany(keys)) take(body);
        const batch = db.batch();
        for (const key of keys) batch.del(key);
        for (const body of bodies) batch.put(String(++last), body);
        await batch.write(SYNC);
      }
    },
    async drain(window, take) {
      // One iterator for the whole drain: a new one would have to step over every deleted key.
      const iterator = db.iterator({ highWaterMarkBytes: Math.min(window * (size + 16), 2 ** 31) });
      for (let entries = await iterator.nextv(window); entries.length > 0; entries = await iterator.nextv(window)) {
        const batch = db.batch();
        for (const [key, body] of entries) {
          take(body);
          batch.del(key);
        }
        await batch.write(SYNC);
      }
    },
    close: () => db.close(),
  };
}
