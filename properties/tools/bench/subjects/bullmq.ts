import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tether } from "../../../drivers/process/tether.js";
import { importPeer } from "../peers.js";
import { fromJobData, type JobData, type JobQueue, type Site, toJobData } from "./store.js";

interface Client {
  waitUntilReady(): Promise<unknown>;
  close(): Promise<void>;
}

interface Worker extends Client {
  concurrency: number;
  on(event: "completed", listener: (job: { data: JobData }) => void): void;
  run(): Promise<void>;
}

interface BullMq {
  Queue: new (name: string, options: object) => Client & { add(name: string, data: unknown): Promise<unknown> };
  Worker: new (name: string, handle: () => Promise<void>, options: object) => Worker;
}

const NAME = "jobs";

export async function openBullMq({ directory }: Site): Promise<JobQueue> {
  const { Queue, Worker } = await importPeer<BullMq>("bullmq");
  // Not in `directory`, because the path of a socket must be short.
  const sockets = mkdtempSync(join(tmpdir(), "varq-redis-"));
  const path = join(sockets, "socket");
  const durably = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""];
  const redis = tether(["redis-server", "--port", "0", "--unixsocket", path, ...durably], directory, process.env);
  while (redis.running() && !existsSync(path)) await sleep(5);
  if (!redis.running()) throw new Error(`Redis did not start. It printed:\n${redis.output()}`);

  const queue = new Queue(NAME, { connection: { path }, defaultJobOptions: { removeOnComplete: true } });
  const worker = new Worker(NAME, async () => {}, { connection: { path }, autorun: false });
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
  return {
    publish: (body, headers) => queue.add(NAME, toJobData(body, headers)),
    consume(consumers, done) {
      worker.concurrency = consumers;
      worker.on("completed", (job) => done(...fromJobData(job.data)));
      void worker.run();
    },
    async close() {
      await Promise.all([worker.close(), queue.close()]);
      await redis.end("SIGKILL");
      rmSync(sockets, { recursive: true });
    },
  };
}
