// Prints how much the real heap grows with a queue's messages, beside what the queue says. Needs --expose-gc.
import { setImmediate as nextTurn } from "node:timers/promises";
import { openQueue } from "../../../impl/index.js";

const [parent, cases] = process.argv.slice(2);

async function heldBytes() {
  // Buffers are freed a turn after the collection that finds them dead.
  for (let round = 0; round < 2; round++) {
    gc();
    await nextTurn();
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  return heapUsed + arrayBuffers;
}

async function fill(queue, { size, count, persistent, unacked }) {
  const batch = Array(1000).fill(Buffer.alloc(size));
  for (let published = 0; published < count; published += batch.length) {
    await queue.publishBatch(batch, { persistent });
    if (unacked) await queue.fetchBatch(batch.length);
  }
  await queue.flush();
}

async function measure(directory, { memoryLimit, ...load }) {
  const before = await heldBytes();
  const queue = await openQueue(directory, { memoryLimit });
  await fill(queue, load);
  const result = { real: (await heldBytes()) - before, stated: queue.stats().memoryBytes };
  await queue.close();
  return result;
}

const results = [];
for (const load of JSON.parse(cases)) results.push(await measure(`${parent}/${results.length}`, load));
console.log(JSON.stringify(results));
