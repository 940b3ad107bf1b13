// Holds a first batch through a scavenge, then prints how many bytes each later message leaves in the old generation.
import { getHeapSpaceStatistics } from "node:v8";
import { openQueue } from "../../../impl/index.js";

const [BATCH, TURNS] = [1000, 200];
const queue = await openQueue(process.argv[2]);
const bodies = Array(BATCH).fill(Buffer.alloc(40));
const oldBytes = () => getHeapSpaceStatistics().find(({ space_name }) => space_name === "old_space").space_used_size;
const scavenge = () => globalThis.gc({ type: "minor" });

async function turn(whileHeld) {
  await queue.publishBatch(bodies, { persistent: false });
  const batch = await queue.fetchBatch(BATCH);
  whileHeld?.();
  queue.ack(batch.map(({ id }) => id));
}

await turn(scavenge);
// Only optimised code allocates straight into the old generation.
for (let turns = 0; turns < TURNS; turns++) await turn();
globalThis.gc();
const before = oldBytes();
for (let turns = 0; turns < TURNS; turns++) await turn();
console.log(Math.round((oldBytes() - before) / TURNS / BATCH));
await queue.close();
