// A stopped queue that is small enough to say where each message is, and ways to harm it.
import { dirname } from "node:path";
import { inspectQueue, repairQueue } from "../../../impl/index.js";
import { damageFile, type SimulatedMachine } from "../../disk/index.js";
import { simulatedQueue } from "./queues.js";
import { DIRECTORY, KILL, kindOf } from "./stocked-queue.js";

export const bodyOf = (id, size = 280) => `<${id}>`.padEnd(size, ".");
export const inspect = (machine) => inspectQueue(DIRECTORY, machine.spawn());
export const repair = (machine) => repairQueue(DIRECTORY, machine.spawn());
export const lostIds = (first, last, exact) => ({ first, last, exact });

/** Oldest first. */
export function pathsOf(machine, kind) {
  const paths = machine
    .files()
    .flatMap(({ path }) => (kindOf(path) === kind && dirname(path) === DIRECTORY ? [path] : []));
  return paths.sort(new Intl.Collator("en", { numeric: true }).compare);
}

export function harmsTo(machine) {
  const flipNear = (text, distance, kind) => {
    const path = pathsOf(machine, kind).find((path) => machine.readFile(path).includes(text));
    damageFile(machine, path, { kind: "flip", at: machine.readFile(path).indexOf(text) + distance });
  };
  return {
    body: (id, kind = "log") => flipNear(`<${id}>`, 0, kind),
    header: (id, kind = "log") => flipNear(`<${id}>`, -20, kind),
    // One flipped bit would be corrected.
    journal: (text) => {
      const [path] = pathsOf(machine, "journal");
      damageFile(machine, path, { kind: "zero", at: machine.readFile(path).indexOf(text), bytes: 2 });
    },
    cut: (path, bytes) => machine.replaceFile(path, machine.readFile(path).subarray(0, bytes)),
    zeroStart: (path) => damageFile(machine, path, { kind: "zero", at: 0, bytes: 8 }),
    remove: (path) => machine.replaceFile(path, undefined),
  };
}

/**
 * Ids 0 to 8, each in a block of its own, three to a log file. Then 0 and 4 are acked, in a flush each.
 * `block` is the bytes that each takes.
 */
export async function stopped(stop, { acked = [0, 4], ...options } = {}) {
  const { queue, machine: running, open } = await simulatedQueue({ segmentBytes: 1024, ...options });
  for (let id = 0; id < 9; id++) await queue.publish(bodyOf(id));
  await queue.flush();
  if (acked.length > 0) await queue.fetchBatch(acked.at(-1) + 1);
  for (const id of acked) {
    queue.ack(id);
    await queue.flush();
  }
  if (stop === "close") await queue.close();
  const machine = running.image(KILL);
  const [logs, [journal]] = [pathsOf(machine, "log"), pathsOf(machine, "journal")];
  const block = machine.readFile(logs[0]).length / 3;
  return { machine, logs, journal, block, harm: harmsTo(machine), open: (on = machine) => open(on) };
}

/** Of ids 0 to 34, every third is left. A compaction has synced its copy, has listed it, or has deleted the sources too. */
export async function compacted() {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024 });
  const ids = [];
  while (ids.length < 35) ids.push(await queue.publish(bodyOf(ids.length, 60)));
  await queue.fetchBatch(ids.length);
  let copied: SimulatedMachine | undefined;
  machine.watch(({ kind, path }) => {
    if (kind === "sync" && kindOf(path) === "packed") copied ??= machine.image(KILL);
  });
  queue.ack(ids.filter((id) => id % 3 !== 1));
  await queue.flush();
  await machine.idle();
  const listed = machine.image(KILL);
  for (const path of pathsOf(copied, "log")) listed.replaceFile(path, copied.readFile(path));
  return { copied, listed, finished: machine.image(KILL), ids, kept: ids.filter((id) => id % 3 === 1) };
}
