import { join } from "node:path";
import { importPeer } from "../peers.js";
import type { Site, Store, Take } from "./store.js";

interface Database {
  transactionSync<Result>(work: () => Result): Result;
  putSync(key: number, value: Buffer, options: { append: boolean }): void;
  removeSync(key: number): void;
  getRange(options: { limit: number }): Iterable<{ key: number; value: Buffer }>;
  getKeys(options: { reverse: boolean; limit: number }): Iterable<number>;
  close(): Promise<void>;
}

const APPEND = { append: true };

export async function openLmdb({ directory }: Site): Promise<Store> {
  const lmdb = await importPeer<{ open(options: object): Database }>("lmdb");
  const db = lmdb.open({
    path: join(directory, "queue.mdb"),
    encoding: "binary",
    keyEncoding: "uint32",
    // A map that is large from the start is never remapped.
    mapSize: 2 ** 35,
    noMemInit: true,
    // With overlapping syncs, a commit returns before it is durable.
    overlappingSync: false,
  });
  let [last = 0] = db.getKeys({ reverse: true, limit: 1 });
  if (last === 0) {
    // lmdb 3.5.9 can abort in mdb_page_alloc when it removes large values that a database's only transaction wrote.
    db.transactionSync(() => db.putSync(0, Buffer.of(0), APPEND));
    db.transactionSync(() => db.removeSync(0));
  }
  const append = (bodies: Buffer[]): void => {
    for (const body of bodies) db.putSync(++last, body, APPEND);
  };
  const remove = (count: number, take: Take): boolean => {
    const keys: number[] = [];
    for (const { key, value } of db.getRange({ limit: count })) {
      take(value);
      keys.push(key);
    }
    for (const key of keys) db.removeSync(key);
    return keys.length > 0;
  };
  return {
    async publish(windows) {
      for (const bodies of windows) db.transactionSync(() => append(bodies));
    },
    async steady(windows, take) {
      for (const bodies of windows) db.transactionSync(() => remove(bodies.length, take) && append(bodies));
    },
    async drain(window, take) {
      while (db.transactionSync(() => remove(window, take)));
    },
    close: () => db.close(),
  };
}
