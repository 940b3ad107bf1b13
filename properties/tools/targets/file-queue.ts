// file-queue, a maildir. A transactional pop is the fetch, and its commit the ack.
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import type { TargetDelivery, TargetModule } from "../../drivers/target/contract.js";
import { importPeer } from "../bench/peers.js";

type Finish = (done: (error: Error | null) => void) => void;

interface FileQueue {
  push(message: string, done: (error: Error | null) => void): void;
  tpop(take: (error: Error | null, message: string, commit: Finish, rollback: Finish) => void): void;
}

const { Queue } = await importPeer<{ Queue: new (options: object, ready: () => void) => FileQueue }>("file-queue");

export default {
  // A pop waits for a message, so two that overlap could not tell that only one is left.
  waives: ["overlap"],
  async open(dir) {
    const queue = await new Promise<FileQueue>((resolve) => {
      const opening: FileQueue = new Queue({ path: dir, persistent: false }, () => resolve(opening));
    });
    // The package never gives back what a dead process had popped.
    for (const name of readdirSync(join(dir, "cur"))) renameSync(join(dir, "cur", name), join(dir, "new", name));
    const pop = () =>
      new Promise<TargetDelivery>((resolve, reject) =>
        queue.tpop((error, text, commit, rollback) => {
          if (error) reject(error);
          else resolve({ body: Buffer.from(text, "base64"), ack: promisify(commit), requeue: promisify(rollback) });
        }),
      );
    return {
      publish: (body) => promisify(queue.push).call(queue, body.toString("base64")),
      fetch: () => (readdirSync(join(dir, "new")).length > 0 ? pop() : undefined),
      close() {},
    };
  },
} satisfies TargetModule;
