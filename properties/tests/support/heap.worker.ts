// Prints how much the real heap grows with a queue's messages, beside what the queue says.
import { openQueue } from "../../../impl/index.js";
import { heldBytes } from "../../drivers/heap/gauge.js";

const [parent, cases] = process.argv.slice(2);

async function fill(queue, { size, count, persistent, unacked, keepsEvery }) {
  const batch = Array(1000).fill(Buffer.alloc(size));
  for (let published = 0; published < count; published += batch.length) {
    await queue.publishBatch(batch, { persistent });
    const fetched = unacked ? await queue.fetchBatch(batch.length) : [];
    if (keepsEvery) queue.ack(fetched.map(({ id }) => id).filter((id) => id % keepsEvery !== 0));
  }
  // A flush would release what the kept bodies pin.
  if (!keepsEvery) await queue.flush();
}

async function measure(directory, { memoryLimit, ...load }) {
  const before = heldBytes();
  const queue = await openQueue(directory, { memoryLimit });
  await fill(queue, load);
  const result = { real: heldBytes() - before, stated: queue.stats().memoryBytes };
  await queue.close();
  return result;
}

const results = [];
for (const load of JSON.parse(cases)) results.push(await measure(`${parent}/${results.length}`, load));
console.log(JSON.stringify(results));
