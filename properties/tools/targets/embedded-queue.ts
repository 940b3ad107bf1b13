// embedded-queue, a job queue on NeDB. Its workers fail a job that a crash cut off, so jobs are found and removed by id.
import { join } from "node:path";
import type { TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";
import { queueOn } from "./adapters/table.js";

interface Job {
  readonly data: { id: number; body: string };
  remove(): Promise<void>;
}

interface Jobs {
  createJob(job: { type: string; data: Job["data"] }): Promise<Job>;
  listJobs(): Promise<Job[]>;
  shutdown(timeoutMs: number): Promise<void>;
}

const { Queue } = await importPeer<{ Queue: { createQueue(options: object): Promise<Jobs> } }>("embedded-queue");

export default {
  async open(dir) {
    const queue = await Queue.createQueue({ filename: join(dir, "jobs.db") });
    const jobs = new Map((await queue.listJobs()).map((job) => [job.data.id, job]));
    return queueOn({
      ids: [...jobs.keys()].sort((a, b) => a - b),
      put: async (id, body) =>
        jobs.set(id, await queue.createJob({ type: "job", data: { id, body: body.toString("base64") } })),
      get: (id) => Buffer.from((jobs.get(id) as Job).data.body, "base64"),
      delete: (id) => jobs.get(id)?.remove(),
      close: () => queue.shutdown(0),
    });
  },
} satisfies TargetModule;
