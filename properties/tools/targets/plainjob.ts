// plainjob, a job queue on SQLite. A job is a message, and marking it done is the ack. It has no requeue of one job.
import { join } from "node:path";
import type { TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";

interface JobQueue {
  add(type: string, data: unknown): unknown;
  getAndMarkJobAsProcessing(type: string): { id: number } | undefined;
  getJobById(id: number): { data: string };
  markJobAsDone(id: number): void;
  requeueTimedOutJobs(timeoutMs: number): void;
  close(): void;
}

interface Plainjob {
  better(database: unknown): unknown;
  defineQueue(options: { connection: unknown }): JobQueue;
}

const { better, defineQueue } = await importPeer<Plainjob>("plainjob");
const { default: Database } = await importPeer<{ default: new (path: string) => unknown }>("better-sqlite3");

const TYPE = "message";

export default {
  open(dir) {
    const jobs = defineQueue({ connection: better(new Database(join(dir, "jobs.db"))) });
    // A dead worker's jobs come back only on a timeout, of 30 minutes by default. A negative one returns them now.
    jobs.requeueTimedOutJobs(-1);
    return {
      publish: (body) => jobs.add(TYPE, body.toString("base64")),
      fetch() {
        const job = jobs.getAndMarkJobAsProcessing(TYPE);
        if (job === undefined) return undefined;
        const body = Buffer.from(JSON.parse(jobs.getJobById(job.id).data), "base64");
        return { body, ack: () => jobs.markJobAsDone(job.id) };
      },
      close: () => jobs.close(),
    };
  },
} satisfies TargetModule;
