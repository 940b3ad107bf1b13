import type { Plant } from "../plant.js";

/** Each sync that a promise rests on, left out or not waited for. */
export const SYNCS: readonly Plant[] = [
  {
    name: "sync-log",
    about: "log files are written without a sync",
    edits: [["files/data-file.ts", 'writeThrough: name.kind === "log"', "writeThrough: false"]],
  },
  {
    name: "sync-new-log-name",
    about: "the directory is not synced after a log file is created",
    fieldFault: "new-names-are-synced",
    edits: [["store/writing/log-end.ts", "file.use(() => this.directory.sync())", "file.use(async () => {})"]],
  },
  {
    name: "sync-parent-directory",
    about: "a new queue's own name is not synced",
    fieldFault: "new-names-are-synced",
    edits: [["files/claim.ts", "await disk.syncDirectory(dirname(child))", "await Promise.resolve()"]],
  },
  {
    name: "sync-journal",
    about: "changes to the journal are written without a sync",
    edits: [
      [
        "store/journal/journal-file.ts",
        "this.handle = await this.open(name);",
        'this.handle = await this.directory.open(name, { mode: "update" });',
      ],
    ],
  },
  {
    name: "sync-checkpoint",
    about: "a checkpoint is renamed into place without a sync",
    edits: [
      [
        "store/journal/journal-file.ts",
        "withFile(this.open(name, isNew), action)",
        'withFile(isNew ? this.open(name, true) : this.directory.open(name, { mode: "update" }), action)',
      ],
    ],
  },
  {
    name: "sync-first-checkpoint",
    about: "a new queue's first checkpoint is not synced",
    edits: [["store/journal/journal-file.ts", "writeThrough: true", "writeThrough: !isNew"]],
  },
  {
    name: "sync-new-journal-name",
    about: "the old journal is retired before the new one's name is synced",
    edits: [["store/journal/journal-file.ts", "return;\n    await directory.sync();", "return;"]],
  },
  {
    name: "sync-first-journal-name",
    about: "a new queue's first journal is not synced into the directory",
    edits: [["store/journal/journal-file.ts", "await this.directory.sync();\n      return result;", "return result;"]],
  },
  {
    name: "sync-truncation",
    about: "cutting a log's tail is not synced",
    edits: [["files/data-file.ts", "await handle.sync();", ""]],
  },
  {
    name: "sync-compacted-file",
    about: "compaction does not sync the file that it writes",
    edits: [["store/reclaiming/reclaimer.ts", "await file.use((handle) => handle.sync());", ""]],
  },
  {
    name: "sync-compacted-name",
    about: "compaction does not sync the new file's name",
    edits: [["store/reclaiming/reclaimer.ts", "await this.directory.sync();", ""]],
  },
  {
    name: "sync-recovered-tail",
    about: "recovery builds on a tail that may be only in the cache",
    edits: [["store/recovery/tail.ts", "await file.use((handle) => writeFully(handle, [bytes], offset));", ""]],
  },
  {
    name: "sync-purge",
    about: "a purge resolves before it is durable",
    edits: [["queue/queue.ts", "this.#calls.upkeep.commit().then(() => purged)", "purged"]],
  },
  {
    name: "sync-acks-late",
    about: "acks wait 150 ms for the disk",
    edits: [["queue/upkeep.ts", "const TICK_MS = 50;", "const TICK_MS = 150;"]],
  },
  {
    name: "sync-joins-write-in-flight",
    about: "a publish shares the confirm of a write that has already started",
    edits: [["store/writing/log.ts", "return this.groups.gathering ??", "return this.groups.last ??"]],
  },
  {
    name: "sync-reused-file-name",
    about: "a spare file is overwritten before its new name is durable",
    edits: [["files/spares.ts", "spare.forget();\n    await this.directory.sync();", "spare.forget();"]],
  },
  {
    name: "sync-acks-behind-compaction",
    about: "the timer writes acks only once compaction is over",
    edits: [
      [
        "queue/upkeep.ts",
        'Promise.all([this.commit(), store.reclaim("background")])',
        'store.reclaim("background").then(() => this.commit())',
      ],
    ],
  },
  {
    name: "sync-carried-acks-too-wide",
    about: "a flush takes acks for durable because the first of them rode in the log",
    edits: [["store/writing/carried-acks.ts", "outer.endId >= inner.endId", "outer.endId > inner.firstId"]],
  },
];
