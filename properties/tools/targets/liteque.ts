// liteque, a job queue on SQLite, through the two calls that its own runner makes.
import { join } from "node:path";
import type { TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";

interface Jobs {
  enqueue(payload: string): Promise<unknown>;
  attemptDequeue(options: object): Promise<{ id: number; allocationId: string; payload: string } | null>;
  finalize(id: number, allocationId: string, status: "completed" | "pending_retry"): Promise<void>;
}

interface Liteque {
  buildDBClient(path: string, options: object): { session: { client: { exec(sql: string): void; close(): void } } };
  SqliteQueue: new (name: string, db: unknown, options: object) => Jobs;
}

const { buildDBClient, SqliteQueue } = await importPeer<Liteque>("liteque");

export default {
  open(dir) {
    const db = buildDBClient(join(dir, "jobs.db"), { runMigrations: true });
    const jobs = new SqliteQueue("jobs", db, { defaultJobArgs: { numRetries: 1000 }, keepFailedJobs: false });
    // A dead worker's jobs come back only on a timeout, so expire them now.
    db.session.client.exec("UPDATE tasks SET expireAt = 0 WHERE status = 'running'");
    return {
      publish: (body) => jobs.enqueue(body.toString("base64")),
      async fetch() {
        const job = await jobs.attemptDequeue({ timeoutSecs: 3600 });
        if (!job) return undefined;
        return {
          body: Buffer.from(JSON.parse(job.payload), "base64"),
          ack: () => jobs.finalize(job.id, job.allocationId, "completed"),
          requeue: () => jobs.finalize(job.id, job.allocationId, "pending_retry"),
        };
      },
      close: () => db.session.client.close(),
    };
  },
} satisfies TargetModule;
