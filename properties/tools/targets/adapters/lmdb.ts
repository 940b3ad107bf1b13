import { join } from "node:path";
import type { TargetModule } from "../../../drivers/target/contract.js";
import { importPeer } from "../../bench/peers.js";
import { queueOn } from "./table.js";

interface Database {
  readonly flushed: Promise<unknown>;
  getKeys(): Iterable<number>;
  put(id: number, body: Buffer): Promise<unknown>;
  get(id: number): Buffer;
  remove(id: number): Promise<unknown>;
  close(): Promise<void>;
}

const { open } = await importPeer<{ open(options: object): Database }>("lmdb");

export const lmdb = (options: { overlappingSync?: boolean }): TargetModule => ({
  open(dir) {
    const db = open({ path: join(dir, "queue.mdb"), encoding: "binary", ...options });
    return queueOn({
      ids: [...db.getKeys()],
      put: (id, body) => db.put(id, body).then(() => db.flushed),
      get: (id) => db.get(id),
      delete: (id) => db.remove(id).then(() => db.flushed),
      close: () => db.close(),
    });
  },
});
