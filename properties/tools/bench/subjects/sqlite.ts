import { join } from "node:path";
import { importPeer } from "../peers.js";
import type { Site, Store, Take } from "./store.js";

interface Statement {
  run(value: Buffer | number): unknown;
  get(): number | null;
  all(limit: number): Buffer[];
  pluck(): Statement;
}

interface Database {
  exec(sql: string): void;
  prepare(sql: string): Statement;
  transaction<Work>(work: Work): Work;
  close(): void;
}

export async function openDatabase(path: string): Promise<Database> {
  const sqlite = await importPeer<{ default: new (path: string) => Database }>("better-sqlite3");
  const db = new sqlite.default(path);
  // Like varq, the database has one owner. Larger pages would slow the small windows, where SQLite leads the peers.
  db.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  return db;
}

export async function openSqlite({ directory }: Site): Promise<Store> {
  const db = await openDatabase(join(directory, "queue.db"));
  db.exec("CREATE TABLE IF NOT EXISTS queue (id INTEGER PRIMARY KEY, body BLOB NOT NULL)");
  const insert = db.prepare("INSERT INTO queue (body) VALUES (?)");
  const oldest = db.prepare("SELECT body FROM queue ORDER BY id LIMIT ?").pluck();
  const removeBelow = db.prepare("DELETE FROM queue WHERE id < ?");
  let head = db.prepare("SELECT min(id) FROM queue").pluck().get() ?? 1;

  const append = (bodies: Buffer[]): void => {
    for (const body of bodies) insert.run(body);
  };
  const remove = (count: number, take: Take): boolean => {
    const bodies = oldest.all(count);
    for (const body of bodies) take(body);
    head += bodies.length;
    removeBelow.run(head);
    return bodies.length > 0;
  };
  const appendAtOnce = db.transaction(append);
  // Appends first, because an empty table would start its ids again.
  const turn = db.transaction((bodies: Buffer[], take: Take): void => {
    append(bodies);
    remove(bodies.length, take);
  });
  return {
    async publish(windows) {
      // A lone statement is its own transaction.
      for (const bodies of windows) (bodies.length === 1 ? append : appendAtOnce)(bodies);
    },
    async steady(windows, take) {
      for (const bodies of windows) turn(bodies, take);
    },
    async drain(window, take) {
      while (remove(window, take));
    },
    close: async () => db.close(),
  };
}
