import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { COSTS, DEFAULTS, openQueue, type Queue, type QueueError } from "../../../../impl/index.js";
import { diskBytes } from "../lab/gauges.js";
import type { Lab } from "../lab/lab.js";
import { Load, MIB, Tally } from "../lab/load.js";
import type { Section, Verdict } from "../report/section.js";
import { bytes, figure, progress } from "../report/text.js";
import { drainBatches, publishBatches } from "../subjects/varq.js";

const SIZE = 256;
const WINDOW = 1000;
const SEGMENT_BYTES = DEFAULTS.segmentBytes;
const DISK_LIMIT = 8 * SEGMENT_BYTES;
const TMPFS_BYTES = 96 * MIB;

function atMost(what: string, measured: number, most: number): Verdict {
  return { what, goal: `≤ ${bytes(most)}`, measured: bytes(measured), holds: measured <= most };
}

/** Drains a backlog but for the first message of each window, which stays unacked. */
export async function checkStuck({ directory, count }: { directory: string; count: number }): Promise<Verdict[]> {
  const load = new Load(SIZE, WINDOW);
  const queue = await openQueue(directory);
  await publishBatches(queue, load.windows(0, count));
  const peak = bytes(diskBytes(directory));
  const stuck = Math.ceil(count / WINDOW);
  for (let nth = 0; nth < stuck; nth++) queue.ack((await queue.fetchBatch(WINDOW)).slice(1).map(({ id }) => id));
  await queue.flush();
  const withStuck = diskBytes(directory);
  await queue.close();

  const reopened = await openQueue(directory);
  const survivors: Buffer[] = [];
  await drainBatches(reopened, WINDOW, (body) => survivors.push(body));
  const drained = diskBytes(directory);
  await reopened.close();
  if (survivors.length !== stuck || !survivors.every((body, nth) => body.equals(load.body(nth * WINDOW)))) {
    throw new Error(`the ${survivors.length} messages that came back are not the ${stuck} that were stuck`);
  }
  const bound = (live: number): number => 2 * live * (SIZE + COSTS.recordBytes) + 4 * SEGMENT_BYTES;
  return [
    atMost(`a log of ${peak}, drained but for ${figure(stuck)} stuck messages`, withStuck, bound(stuck)),
    atMost("the same, once they are acked", drained, bound(0)),
  ];
}

/** Gives how many messages were confirmed before the first `FULL`. */
async function publishUntilFull(queue: Queue, load: Load, roomBytes: number): Promise<number> {
  let confirmed = 0;
  try {
    for (const bodies of load.windows(0, (2 * roomBytes) / SIZE))
      confirmed += (await queue.publishBatch(bodies)).length;
  } catch (error) {
    unlessFull(error);
    return confirmed;
  }
  throw new Error(`${bytes(confirmed * SIZE)} were confirmed, with room for only ${bytes(roomBytes)}`);
}

function unlessFull(error: unknown): void {
  if ((error as QueueError).code !== "FULL") throw error;
}

/** Drains and closes a queue that was full. It must deliver just what it confirmed. */
async function judgeRelief(what: string, queue: Queue, load: Load, confirmed: number): Promise<Verdict> {
  const tally = new Tally(load, "every byte");
  await drainBatches(queue, WINDOW, tally.take);
  await publishBatches(queue, load.windows(0, WINDOW));
  await queue.close();
  return {
    what: `${what}: drains, then accepts publishes`,
    goal: "none lost",
    measured: `${confirmed} confirmed, ${tally.count} delivered`,
    holds: confirmed > 0 && tally.count === confirmed,
  };
}

export async function checkDiskLimit(directory: string): Promise<Verdict[]> {
  const load = new Load(SIZE, WINDOW);
  const queue = await openQueue(directory, { diskLimit: DISK_LIMIT });
  const confirmed = await publishUntilFull(queue, load, DISK_LIMIT);
  await queue.flush();
  return [
    atMost("files when `diskLimit` refuses a publish", diskBytes(directory), DISK_LIMIT),
    await judgeRelief("a queue at its `diskLimit`", queue, load, confirmed),
  ];
}

const FULL_FILE_SYSTEM = `a full ${bytes(TMPFS_BYTES)} tmpfs, reopened`;

export async function checkFullFileSystem(mount: string): Promise<Verdict[]> {
  const load = new Load(SIZE, WINDOW);
  const directory = join(mount, "queue");
  const queue = await openQueue(directory);
  const confirmed = await publishUntilFull(queue, load, TMPFS_BYTES);
  await queue.close().catch(unlessFull);
  // Another program takes whatever room the queue left.
  try {
    appendFileSync(join(mount, "filler"), Buffer.alloc(TMPFS_BYTES));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOSPC") throw error;
  }
  return [await judgeRelief(FULL_FILE_SYSTEM, await openQueue(directory), load, confirmed)];
}

async function onSmallTmpfs(lab: Lab): Promise<Verdict[]> {
  const mount = join(lab.data, "tmpfs");
  mkdirSync(mount);
  const mounting = spawnSync("mount", ["-t", "tmpfs", "-o", `size=${TMPFS_BYTES}`, "tmpfs", mount]);
  if (mounting.status !== 0) {
    progress(`mount was refused: ${mounting.error?.message ?? mounting.stderr}`);
    return [{ what: FULL_FILE_SYSTEM, goal: "drains", measured: "mounting needs root" }];
  }
  lab.onExit(() => spawnSync("umount", ["--lazy", mount]));
  return lab.run(import.meta.url, checkFullFileSystem, mount);
}

export async function disk(lab: Lab, base: number): Promise<Section> {
  progress("stuck messages, diskLimit and a full file system");
  const verdicts = [
    ...(await lab.inDirectory((directory) => lab.run(import.meta.url, checkStuck, { directory, count: 4 * base }))),
    ...(await lab.inDirectory((directory) => lab.run(import.meta.url, checkDiskLimit, directory))),
    ...(await onSmallTmpfs(lab)),
  ];
  return { name: "disk", caption: `Disk use with ${bytes(SIZE)} bodies`, verdicts };
}
