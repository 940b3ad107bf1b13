// What the tests of peek, export, import, drop and revive share.
import { exportQueue, importQueue, openQueue, peekQueue } from "../../../impl/index.js";
import { simulatedQueue } from "./queues.js";
import { DIRECTORY, KILL } from "./stocked-queue.js";

export const SOURCES = ["ready", "delayed", "dead"];
export const HOUR_MS = 3_600_000;

export async function collect(iterable) {
  const all = [];
  for await (const item of iterable) all.push(item);
  return all;
}

export const peek = (machine, from) => collect(peekQueue(DIRECTORY, { from, disk: machine.spawn() }));
export const exported = async (machine, from) =>
  (await collect(exportQueue(DIRECTORY, { from, disk: machine.spawn() }))).join("");
export const importText = (machine, text, options) =>
  importQueue(DIRECTORY, [text], { ...options, disk: machine.spawn() });

export async function bySource(list) {
  const found = {};
  for (const from of SOURCES) found[from] = await list(from);
  return found;
}

/** What the engine finds in a copy of the queue. It must deliver what it calls ready, and then what is published. */
export async function browseCopy(machine) {
  await using queue = await openQueue(DIRECTORY, { disk: machine.image(KILL).spawn(), segmentBytes: 1024 });
  const found = await bySource((from) => collect(queue.browse({ from })));
  const expected = [...found.ready.map(({ id }) => id), await queue.publish("next")];
  const delivered = (await queue.fetchBatch(Infinity)).map(({ id }) => id);
  if (`${delivered}` !== `${expected}`) throw new Error(`delivered ${delivered}, but showed ${expected}`);
  return found;
}

/** Ids 0 to 29 in several files. 0 is acked, 1 and 2 are dead, 3 and 20 are delayed, and 4 has had two attempts. */
export async function mixedQueue(stop) {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024, pageEntries: 4 });
  const options = { 2: { headers: { tenant: "a" } }, 20: { delayMs: HOUR_MS }, 21: { ttlMs: HOUR_MS } };
  for (let id = 0; id < 30; id++) await queue.publish(`<${id}>`.padEnd(100, "."), options[id]);
  await queue.fetchBatch(5);
  queue.ack(0);
  await queue.bury([1, 2], { reason: "failed" });
  await queue.requeue(3, { delayMs: HOUR_MS });
  await queue.requeue(4);
  await queue.fetch();
  await queue.flush();
  if (stop === "close") await queue.close();
  return machine.image(KILL);
}
