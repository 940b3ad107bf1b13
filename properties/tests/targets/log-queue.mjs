// A queue in one log, with group commit and compaction by rename. It is correct unless it is given a flaw.

import { createHash } from "node:crypto";
import fs from "node:fs/promises";
import { join } from "node:path";

export const LOG_FLAWS = [
  "noSync",
  "syncsBeforeWrite",
  "unawaitedSync",
  "acksUnsynced",
  "noDirectorySync",
  "keepsTornTail",
  "throwsOnTornTail",
  "noChecksum",
  "checksHeaderOnly",
  "compactionUnsynced",
  "compactionDirectoryUnsynced",
  "compactsInPlace",
  "recoveryRewrites",
  "mendsInPlace",
  "syncsOnlyNewName",
  "compactionIgnoresWriteError",
  "compactionIgnoresSyncError",
  "makesRoomInPlace",
  "ignoresSyncError",
  "retriesSync",
  "ignoresWriteError",
  "goesOnAfterTornWrite",
  "goesOnAfterENOSPC",
  "goesOnAfterEIO",
  "ignoresDirectorySyncError",
  "largeGroupsUnsynced",
  "ignoresShortWrite",
  "repeatsShortWrite",
  "racingOffsets",
  "confirmsLateComers",
  "racingFetches",
  "compactionMissesPublishes",
];

const HEADER_BYTES = 16;
const [PUBLISH, ACK] = [1, 2];
const ACKS_TO_COMPACT = 10;

export function logQueue(flaw) {
  const sumOf = (record) => {
    const covered = flaw === "checksHeaderOnly" ? record.subarray(4, HEADER_BYTES) : record.subarray(4);
    return flaw === "noChecksum" ? 0 : createHash("md5").update(covered).digest().readUInt32LE(0);
  };

  const heeding = (ignoring, promise) => (flaw === ignoring ? promise.catch(() => {}) : promise);

  function encode(kind, id, body = Buffer.alloc(0)) {
    const record = Buffer.concat([Buffer.alloc(HEADER_BYTES), body]);
    for (const [index, field] of [kind, id, body.length].entries()) record.writeUInt32LE(field, 4 + 4 * index);
    record.writeUInt32LE(sumOf(record), 0);
    return record;
  }

  function decode(bytes) {
    const live = new Map();
    let [end, nextId] = [0, 0];
    while (end + HEADER_BYTES <= bytes.length) {
      const [sum, kind, id, length] = [0, 4, 8, 12].map((at) => bytes.readUInt32LE(end + at));
      const record = bytes.subarray(end, end + HEADER_BYTES + length);
      if (record.length < HEADER_BYTES + length || sum !== sumOf(record) || (kind !== PUBLISH && kind !== ACK)) break;
      if (kind === PUBLISH) live.set(id, record.subarray(HEADER_BYTES));
      else live.delete(id);
      [end, nextId] = [end + record.length, Math.max(nextId, id + 1)];
    }
    return { live, end, nextId };
  }

  async function open(dir) {
    const path = join(dir, "log");
    const isNew = !(await fs.readdir(dir)).includes("log");
    let file = await fs.open(path, fs.constants.O_RDWR | fs.constants.O_CREAT);
    const bytes = await fs.readFile(path);
    let { live, end, nextId } = decode(bytes);
    const held = new Set();
    let [waiting, acks, committing, failure] = [[], 0, undefined, undefined];
    const liveRecords = () => Buffer.concat([...live].map(([id, body]) => encode(PUBLISH, id, body)));

    async function syncDirectory() {
      const directory = await fs.open(dir, "r");
      await heeding(
        "ignoresDirectorySyncError",
        directory.sync().finally(() => directory.close()),
      );
    }

    async function write(data) {
      const at = end;
      for (let done = 0; done < data.length; ) {
        const from = flaw === "repeatsShortWrite" ? 0 : done;
        const { bytesWritten } = await file.write(data, from, data.length - done, at + done);
        done += flaw === "ignoresShortWrite" ? data.length : bytesWritten;
        end = at + done;
      }
    }

    async function sync() {
      if (flaw === "unawaitedSync") file.datasync().catch(() => {});
      else if (flaw === "ignoresSyncError") await file.datasync().catch(() => {});
      else if (flaw === "retriesSync") await file.datasync().catch(() => file.datasync());
      else if (flaw !== "noSync") await file.datasync();
    }

    async function compact(inPlace) {
      const data = liveRecords();
      const next = await fs.open(inPlace ? path : `${path}.new`, "w+");
      await heeding("compactionIgnoresWriteError", next.writeFile(data));
      if (flaw !== "compactionUnsynced") await heeding("compactionIgnoresSyncError", next.datasync());
      if (!inPlace) await fs.rename(`${path}.new`, path);
      if (flaw !== "compactionDirectoryUnsynced") await syncDirectory();
      const old = file;
      [file, end] = [next, data.length];
      await old.close();
    }

    async function commit(group) {
      if (failure && flaw !== "goesOnAfterTornWrite" && flaw !== `goesOnAfter${failure.code}`) throw failure;
      if (flaw === "syncsBeforeWrite") await sync();
      await heeding("ignoresWriteError", write(Buffer.concat(group.map(({ record }) => record))));
      const isLarge = group.length > 1 && group.reduce((bytes, { record }) => bytes + record.length, 0) > 65_536;
      const isSkipped =
        (flaw === "acksUnsynced" && group.every(({ kind }) => kind === ACK)) ||
        (flaw === "largeGroupsUnsynced" && isLarge);
      if (flaw !== "syncsBeforeWrite" && !isSkipped) await sync();
      if (flaw === "confirmsLateComers" && waiting.length > 0) {
        const late = waiting.splice(0);
        group.push(...late);
        await write(Buffer.concat(late.map(({ record }) => record)));
      }
      for (const { apply } of group) apply();
      if (acks < ACKS_TO_COMPACT) return;
      acks = 0;
      const compacting = compact(flaw === "compactsInPlace");
      if (flaw === "compactionMissesPublishes" && waiting.length > 0) compacting.catch(() => {});
      else await compacting;
    }

    async function commitAll() {
      while (waiting.length > 0) {
        const group = waiting.splice(0);
        try {
          await commit(group);
          for (const { resolve } of group) resolve();
        } catch (error) {
          // What the file holds is unknown now, so nothing more may be confirmed.
          failure = error;
          if (flaw === "makesRoomInPlace" && error.code === "ENOSPC") await compact(true).catch(() => {});
          for (const { reject } of group) reject(error);
        }
      }
      committing = undefined;
    }

    function append(kind, record, apply) {
      if (flaw === "racingOffsets" && kind === PUBLISH) return commit([{ kind, record, apply }]).catch(fail);
      return new Promise((resolve, reject) => {
        waiting.push({ kind, record, apply, resolve, reject });
        committing ??= commitAll();
      });
    }

    function fail(error) {
      failure = error;
      throw error;
    }

    if (end < bytes.length && flaw === "throwsOnTornTail") throw new Error("the log is corrupt");
    if (flaw === "keepsTornTail") end = bytes.length;
    await file.truncate(end);
    await file.datasync();
    if (flaw !== "noDirectorySync" && (isNew || flaw !== "syncsOnlyNewName")) await syncDirectory();
    if (flaw === "recoveryRewrites" || (flaw === "mendsInPlace" && end < bytes.length)) await compact(true);

    return {
      publish(body) {
        const id = nextId++;
        return append(PUBLISH, encode(PUBLISH, id, body), () => live.set(id, body));
      },
      async fetch() {
        const id = [...live.keys()].find((each) => !held.has(each));
        if (id === undefined) return undefined;
        if (flaw === "racingFetches") await fs.stat(path);
        held.add(id);
        return {
          body: live.get(id),
          ack: () => append(ACK, encode(ACK, id), () => (acks += Number(live.delete(id)))),
          requeue: () => held.delete(id),
        };
      },
      async close() {
        await committing;
        await file.close();
      },
    };
  }

  return { open };
}
