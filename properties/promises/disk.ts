// Disk space and open files, measured on the machine.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { COSTS } from "../../impl/costs.js";
import * as model from "../../model/index.js";
import { hasCode } from "../drivers/engine/health.js";
import type { Ledger } from "../drivers/engine/ledger.js";
import { requireAtMost, requireEqual, Violation } from "../drivers/engine/promises.js";
import type { Machine, RealMachine } from "../drivers/engine/real-machine.js";
import type { Observation } from "./observation.js";

const SPARE_SEGMENTS = 4;

export const bytesOnDisk = (machine: Machine): number => machine.files().reduce((sum, { bytes }) => sum + bytes, 0);

/** After a flush. `segmentBytes` is the largest that any open of this directory had. */
export function requireDiskBound(ledger: Ledger, segmentBytes: number, measured: number): void {
  const live = model.ready(ledger.queue).concat(ledger.queue.unacked);
  const records = ledger.bytesOf(live) + live.length * COSTS.recordBytes;
  const what = `bytes on disk, with ${records} in live records and segments of ${segmentBytes}`;
  requireAtMost("diskBound", what, 2 * records + SPARE_SEGMENTS * segmentBytes, measured);
}

function offeredBytes({ calls }: Observation): number {
  const messages = calls.flatMap((call) => (call.kind === "publish" ? call.messages : []));
  return messages.reduce((sum, { body }) => sum + body.length + COSTS.recordBytes, 0);
}

/** Near enough that the engine's own overheads may take the step's publishes past it. */
export function isNearDiskLimit(seen: Observation): boolean {
  const { before, stats, settings } = seen;
  if (settings.diskLimit === Number.POSITIVE_INFINITY) return false;
  const used = Math.max(before.diskBytes, stats.diskBytes) + before.memoryBytes;
  return used + offeredBytes(seen) + settings.segmentBytes > settings.diskLimit;
}

export function requireDiskLimit(seen: Observation): void {
  const { calls, before, stats, io, settings } = seen;
  const publishes = calls.filter((call) => call.kind === "publish");
  const isDrained = calls.length === 1 && before.ready + before.unacked === 0;
  const usage = (): string =>
    `${before.diskBytes} bytes in use and ${offeredBytes(seen)} offered, with a limit of ${settings.diskLimit}`;
  if (publishes.some((call) => hasCode(call.error, "FULL"))) {
    if (isNearDiskLimit(seen) && !(isDrained && offeredBytes(seen) <= settings.segmentBytes)) return;
    throw new Violation("diskLimit", `the publish is accepted: ${isDrained ? "drained, " : ""}${usage()}`, "FULL");
  }
  const isConfirmed = calls.length === 1 && publishes[0]?.value?.length && publishes[0].messages[0]?.persistent;
  // An engine may make room first: by deleting or cutting a file, or by dropping an index that it had yet to write.
  const madeRoom = io.fileChanges > 0 || stats.diskBytes <= settings.diskLimit;
  if (isConfirmed && !isDrained && !madeRoom && before.diskBytes > settings.diskLimit) {
    throw new Violation("diskLimit", `FULL: ${usage()}`, "the publish is accepted");
  }
}

/** For a queue that has met a full disk and no other fault. `refusals` counts the step's operations that found no room. */
export function requireRecoveryFromFull(
  seen: Observation,
  machine: Machine,
  segmentBytes: number,
  refusals: number,
): void {
  const { calls, before } = seen;
  const [call] = calls;
  if (calls.length !== 1 || before.ready + before.unacked > 0) return;
  if (call?.kind === "flush") {
    const what = "bytes on disk once it is drained and flushed";
    requireAtMost("fullDisk", what, SPARE_SEGMENTS * segmentBytes, bytesOnDisk(machine));
  } else if (hasCode(call?.error, "FULL") && refusals === 0 && !isNearDiskLimit(seen)) {
    throw new Violation("fullDisk", `a drained queue tries the disk again for a ${call.kind}`, "FULL, with no attempt");
  }
}

/** At an idle moment. */
export function requireFewHandles(machine: Machine, mostAtOnce: number): void {
  requireAtMost("handles", "files open at once", COSTS.openFiles, mostAtOnce);
  const deleted = machine.handles().find(({ isDeleted }) => isDeleted);
  if (deleted) throw new Violation("handles", "no handle to a deleted file", `one to ${basename(deleted.path)}`);
}

/** After a close, or an open that failed. */
export function requireNothingHeld(machine: Machine, timers: number): void {
  const names = machine.handles().map(({ path }) => basename(path));
  if (names.length > 0) throw new Violation("handles", "no open file or lock", names.join(", "));
  requireEqual("handles", "timers left running", 0, timers);
}

export function requirePrivateFiles(machine: RealMachine): void {
  if (process.platform === "win32") return;
  for (const path of [machine.directory, ...machine.files().map((file) => file.path)]) {
    const expected = path === machine.directory ? "700" : "600";
    requireEqual("privateFiles", `the mode of ${basename(path)}`, expected, (statSync(path).mode & 0o777).toString(8));
  }
}
