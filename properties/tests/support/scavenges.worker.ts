// Acks some MiB of large bodies beside some MiB of a program's own objects, and prints how many scavenges that brought.
import { GCProfiler } from "node:v8";
import { openQueue } from "../../../impl/index.js";

const [directory, ackedMib, keptMib] = process.argv.slice(2);
const kibOfObjects = () => Array.from({ length: 25 }, (_, at) => ({ at }));
Object.assign(globalThis, { kept: Array.from({ length: 1024 * Number(keptMib) }, kibOfObjects) });

const queue = await openQueue(directory);
const mibOfBodies = Array(4).fill(Buffer.alloc(2 ** 18));
const profiler = new GCProfiler();
profiler.start();
for (let turn = 0; turn < Number(ackedMib); turn++) {
  await queue.publishBatch(mibOfBodies, { persistent: false });
  queue.ack((await queue.fetchBatch(4)).map(({ id }) => id));
  await queue.flush();
}
console.log(profiler.stop().statistics.filter(({ gcType }) => gcType === "Scavenge").length);
await queue.close();
