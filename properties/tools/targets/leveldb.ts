// LevelDB through classic-level, with every write synced.
import type { TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";
import { queueOn } from "./adapters/table.js";

interface Database {
  keys(): { all(): Promise<string[]> };
  put(key: string, body: Buffer, options: object): Promise<void>;
  get(key: string): Promise<Buffer>;
  del(key: string, options: object): Promise<void>;
  open(): Promise<void>;
  close(): Promise<void>;
}

const level = await importPeer<{ ClassicLevel: new (dir: string, options: object) => Database }>("classic-level");
const keyOf = (id: number): string => String(id).padStart(9, "0");

export default {
  async open(dir) {
    const db = new level.ClassicLevel(dir, { valueEncoding: "buffer" });
    await db.open();
    return queueOn({
      ids: (await db.keys().all()).map(Number),
      put: (id, body) => db.put(keyOf(id), body, { sync: true }),
      get: (id) => db.get(keyOf(id)),
      delete: (id) => db.del(keyOf(id), { sync: true }),
      close: () => db.close(),
    });
  },
} satisfies TargetModule;
