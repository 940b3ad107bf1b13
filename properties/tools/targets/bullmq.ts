// BullMQ on a Redis that syncs every write, with jobs fetched by hand.
import type { TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";
import { IMPATIENT, startRedis } from "./adapters/redis-server.js";

interface Job {
  readonly data: string;
  moveToCompleted(result: null, token: string, fetchesNext: boolean): Promise<unknown>;
  moveToWait(token: string): Promise<unknown>;
}

interface Client {
  add(name: string, data: string, options: object): Promise<unknown>;
  getActive(): Promise<Job[]>;
  getNextJob(token: string, options: object): Promise<Job | undefined>;
  close(): Promise<void>;
}

const { Queue, Worker } = await importPeer<Record<"Queue" | "Worker", new (...values: unknown[]) => Client>>("bullmq");
const TOKEN = "worker";

export default {
  waives: ["requeueOrder"],
  async open(dir) {
    const server = await startRedis(dir, { appendfsync: "always", repairs: true });
    const connection = { host: server.host, port: server.port, ...IMPATIENT };
    const queue = new Queue("jobs", { connection });
    const worker = new Worker("jobs", null, { connection, lockDuration: 3_600_000 });
    // A dead worker's jobs come back only once their locks run out, so give them back with its token.
    for (const job of await queue.getActive()) await job.moveToWait(TOKEN);
    return {
      publish: (body) => queue.add("job", body.toString("base64"), { removeOnComplete: true }),
      async fetch() {
        const job = await worker.getNextJob(TOKEN, { block: false });
        if (!job) return undefined;
        const ack = () => job.moveToCompleted(null, TOKEN, false);
        return { body: Buffer.from(job.data, "base64"), ack, requeue: () => job.moveToWait(TOKEN) };
      },
      async close() {
        await Promise.all([worker.close(), queue.close()]);
        await server.stop();
      },
    };
  },
} satisfies TargetModule;
