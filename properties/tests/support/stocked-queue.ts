// A queue with every kind of file, and a way to see what a consumer gets out of it.
import { openQueue } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";
import { bodyFor } from "../../drivers/kill/bodies.js";

export const DIRECTORY = "/data/queue";
const OPTIONS = { segmentBytes: 2048, pageEntries: 4, memoryLimit: 0 };

export const KILL = { by: "kill", seed: 0 };
export const kindOf = (path) => path.split(".").at(-1);
export const contentsOf = (machine) => new Map(machine.files().map(({ path }) => [path, machine.readFile(path)]));

/** `live` holds the unacked messages by id, oldest first. All is paged out and flushed, and none is held. */
export async function stockedQueue() {
  const machine = new SimulatedMachine();
  const queue = await openQueue(DIRECTORY, { ...OPTIONS, disk: machine.spawn() });
  const live = new Map();
  let serial = 0;
  async function publish(sizes, persistent = true) {
    const bodies = sizes.map((size) => bodyFor(serial++, size));
    const ids = await queue.publishBatch(bodies, { persistent });
    for (const [at, id] of ids.entries()) live.set(id, { body: bodies[at], persistent });
  }
  async function ackAllBut(count, isKept) {
    const ids = (await queue.fetchBatch(count)).map(({ id }) => id);
    for (const id of ids.filter((id) => !isKept(id))) {
      queue.ack(id);
      live.delete(id);
    }
    await queue.flush();
    return ids.filter(isKept);
  }

  // A few survivors among many acks are compacted into a file of their own.
  for (let round = 0; round < 5; round++) await publish([900, 900, 900, 20]);
  const held = await ackAllBut(20, (id) => id % 8 === 3);
  for (let round = 0; round < 15; round++) {
    await publish([100, 0, 30]);
    await publish([250]);
    if (round % 3 === 1) await publish([50, 60], false);
  }
  held.push(...(await ackAllBut(2, (id) => id % 2 === 0)));
  await publish([70]);
  await publish([80]);
  await queue.requeue(held);
  await queue.flush();
  return { machine, queue, live };
}

/** Fetches all that is ready, and acks nothing. A message that is reported as damaged has no body. */
export async function fetchEverything(queue) {
  const found = [];
  const reported = (error) => {
    if (error.code !== "CORRUPT" || !error.ids?.length) throw error;
    return error.ids.map((id) => ({ id }));
  };
  for (;;) {
    const batch = await queue.fetchBatch(5).catch(reported);
    if (batch.length === 0) return found;
    if (found.push(...batch) > 10_000) throw new Error("the queue never runs dry");
  }
}

/** Opens the queue, and gives what a consumer finds there or the error that stopped it. */
export function visit(machine) {
  const work = async () => {
    const queue = await openQueue(DIRECTORY, { ...OPTIONS, disk: machine.spawn() });
    const found = await fetchEverything(queue);
    await queue.close();
    return { found };
  };
  return machine.settle(work().catch((refusal) => ({ refusal })));
}

/** Opens a copy of the queue, and gives its messages and the next id that it gives out. */
export async function consumeCopy(machine) {
  const queue = await openQueue(DIRECTORY, { disk: machine.image(KILL).spawn(), segmentBytes: 1024 });
  const found = await fetchEverything(queue);
  const nextId = await queue.publish("new");
  await queue.close();
  return { found, ids: found.map(({ id }) => id), nextId };
}
