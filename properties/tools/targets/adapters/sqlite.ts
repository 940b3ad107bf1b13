import { join } from "node:path";
import type { TargetModule } from "../../../drivers/target/contract.js";
import { importPeer } from "../../bench/peers.js";
import { queueOn } from "./table.js";

interface Database {
  exec(sql: string): void;
  prepare(sql: string): { run(...values: unknown[]): void; pluck(): { get(id: number): Buffer; all(): number[] } };
  close(): void;
}

const { default: Sqlite } = await importPeer<{ default: new (path: string) => Database }>("better-sqlite3");

export const sqlite = (journal: "WAL" | "DELETE", synchronous: "OFF" | "NORMAL" | "FULL" | "EXTRA"): TargetModule => ({
  open(dir) {
    const db = new Sqlite(join(dir, "queue.db"));
    db.exec(`PRAGMA synchronous = ${synchronous}; PRAGMA journal_mode = ${journal}`);
    db.exec("CREATE TABLE IF NOT EXISTS queue (id INTEGER PRIMARY KEY, body BLOB NOT NULL)");
    return queueOn({
      ids: db.prepare("SELECT id FROM queue ORDER BY id").pluck().all(),
      put: (id, body) => db.prepare("INSERT INTO queue VALUES (?, ?)").run(id, body),
      get: (id) => db.prepare("SELECT body FROM queue WHERE id = ?").pluck().get(id),
      delete: (id) => db.prepare("DELETE FROM queue WHERE id = ?").run(id),
      close: () => db.close(),
    });
  },
});
