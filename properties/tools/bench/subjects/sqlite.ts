import { join } from "node:path";
import { importPeer } from "../peers.js";
import type { Site, Store } from "./store.js";

interface Statement {
  run(value: Buffer | number): unknown;
  get(): number | null;
  all(limit: number): Buffer[];
  pluck(): Statement;
}

interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  transaction(work: (bodies: Buffer[]) => void): (bodies: Buffer[]) => void;
  close(): void;
}

export async function openSqlite({ directory }: Site): Promise<Store> {
  const sqlite = await importPeer<{ default: new (path: string) => Database }>("better-sqlite3");
  const db = new sqlite.default(join(directory, "queue.db"));
  // Like varq, the database has one owner. Larger pages would slow the small windows, where SQLite leads the peers.
  db.exec(`
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS queue (id INTEGER PRIMARY KEY, body BLOB NOT NULL);`);
  const insert = db.prepare("INSERT INTO queue (body) VALUES (?)");
  const insertAll = db.transaction((bodies) => {
    for (const body of bodies) insert.run(body);
  });
  const oldest = db.prepare("SELECT body FROM queue ORDER BY id LIMIT ?").pluck();
  const removeBelow = db.prepare("DELETE FROM queue WHERE id < ?");
  return {
    async publish(windows) {
      for (const bodies of windows) {
        // A lone statement is its own transaction.
        if (bodies.length === 1) insert.run(bodies[0] as Buffer);
        else insertAll(bodies);
      }
    },
    async drain(window, take) {
      let head = db.prepare("SELECT min(id) FROM queue").pluck().get() ?? 0;
      for (let bodies = oldest.all(window); bodies.length > 0; bodies = oldest.all(window)) {
        for (const body of bodies) take(body);
        head += bodies.length;
        removeBelow.run(head);
      }
    },
    close: async () => db.close(),
  };
}
