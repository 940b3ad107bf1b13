import { join } from "node:path";
import { ignore } from "../lab/gauges.js";
import { importPeer } from "../peers.js";
import { openDatabase } from "./sqlite.js";
import { fromJobData, type JobQueue, type Site, toJobData } from "./store.js";

interface Worker {
  start(): Promise<void>;
  stop(): Promise<void>;
}

interface Plainjob {
  better(database: unknown): unknown;
  defineQueue(options: object): { add(type: string, data: unknown): unknown; close(): void };
  defineWorker(type: string, handle: () => void, options: object): Worker;
}

const TYPE = "message";
const logger = { debug: ignore, info: ignore, warn: console.error, error: console.error };

export async function openPlainjob({ directory }: Site): Promise<JobQueue> {
  const { better, defineQueue, defineWorker } = await importPeer<Plainjob>("plainjob");
  const db = await openDatabase(join(directory, "jobs.db"));
  const queue = defineQueue({ connection: better(db), logger });
  // plainjob has just set NORMAL, under which a commit does not survive power loss.
  db.exec("PRAGMA synchronous = FULL");
  let workers: Worker[] = [];
  return {
    publish: async (body, headers) => queue.add(TYPE, toJobData(body, headers)),
    consume(consumers, done) {
      const onCompleted = (job: { data: string }): void => done(...fromJobData(JSON.parse(job.data)));
      const options = { queue, logger, onCompleted, pollIntervall: 1 };
      workers = Array.from({ length: consumers }, () => defineWorker(TYPE, ignore, options));
      for (const worker of workers) void worker.start();
    },
    async close() {
      await Promise.all(workers.map((worker) => worker.stop()));
      queue.close();
    },
  };
}
