import type { Plant } from "../plant.js";

/** Bugs that deliver the right messages, at the wrong cost. */
export const COSTS: readonly Plant[] = [
  {
    name: "read-body-twice",
    about: "a body is read twice",
    edits: [
      [
        "store/reading/read-ahead.ts",
        "load.done = file.read(buffersFor(load), offset)",
        "const into = buffersFor(load);\nload.done = file.read(into, offset).then(() => file.read(into, offset))",
      ],
    ],
  },
  {
    name: "limit-ignores-the-publish",
    about: "a publish that takes the files past diskLimit is accepted",
    edits: [["queue/publisher.ts", "store.usage.diskBytesWith(bytes)", "store.usage.diskBytesWith(0)"]],
  },
  {
    name: "read-index-twice",
    about: "an index page is read twice",
    edits: [
      [
        "store/indexing/delta.ts",
        "const page = await file.readPage(",
        "await file.readPage(this.layout.pageEntries);\nconst page = await file.readPage(",
      ],
    ],
  },
  {
    name: "read-empty-body",
    about: "an empty body is read from disk",
    edits: [["queue/fetch.ts", "run.headSize === 0 ? undefined : reader.find(run)", "reader.find(run)"]],
  },
  {
    name: "read-hidden-by-cache",
    about: "the last block that was read is kept uncounted, with read-ahead off",
    edits: [
      [
        "store/reading/reader.ts",
        "if (this.cursor?.block?.cached === undefined) this.cursor = this.checked = undefined;",
        "",
      ],
      [
        "store/reading/reader.ts",
        "const { cached } = block;",
        "const cached = this.cursor?.block === block ? this.checked : block.cached;",
      ],
    ],
  },
  {
    name: "write-body-twice",
    about: "paging writes an unacked body that is on disk already",
    edits: [["lanes/pager.ts", "message.block ?? paging", "paging"]],
  },
  {
    name: "write-synced-twice",
    about: "each group of publishes is synced a second time",
    edits: [
      [
        "store/writing/log.ts",
        "this.acks.succeeded();",
        "await file.use((handle) => handle.sync());\nthis.acks.succeeded();",
      ],
    ],
  },
  {
    name: "memory-count-drifts",
    about: "paging out a returned body leaves its size in the count",
    fieldFault: "requeue-counts-ram-exactly",
    edits: [
      [
        "lanes/held-set.ts",
        "if (isReturned) this.tally(message, 1);",
        "if (isReturned) { this.tally(message, 1); this.bodies.bytes += message.size; }",
      ],
    ],
  },
  {
    name: "memory-handover-unchecked",
    about: "handing a message to a waiting consumer skips the paging check",
    fieldFault: "handover-respects-the-limit",
    edits: [
      ["queue/fetch.ts", "this.engine.balanceAfterFetch();", "this.engine.balanceAfterFetch(this.want.waitMs === 0);"],
      ["queue/engine.ts", "balanceAfterFetch(): void {", "balanceAfterFetch(pages): void {"],
      ["queue/engine.ts", "size > 0);\n    this.balance();", "size > 0);\nif (pages) this.balance();"],
    ],
  },
  {
    name: "memory-pages-everything",
    about: "one byte over the limit pages out every alpha",
    edits: [["lanes/pager.ts", "if (bytes <= 0) break;", ""]],
  },
  {
    name: "leak-deleted-handle",
    about: "a deleted file's handle stays open",
    fieldFault: "no-handle-to-a-deleted-file",
    edits: [["files/directory.ts", "await this.letGo(file);", ""]],
  },
  {
    name: "leak-idle-handles",
    about: "handles are never closed for being idle",
    edits: [["files/directory.ts", "this.closeIdleHandles(MOST_IDLE_HANDLES);", ""]],
  },
  {
    name: "leak-timer",
    about: "a wait that has ended leaves its timer running",
    edits: [["queue/consumers.ts", "cancelTimer();", ""]],
  },
  {
    name: "leak-oversize-file",
    about: "a file that one large message overfilled is never deleted",
    fieldFault: "large-messages-leave-no-files",
    edits: [
      [
        "store/reclaiming/reclaimer.ts",
        "=> shelf.below(survivors.passedId);",
        "=> shelf.below(survivors.passedId).filter((file) => file.bytes <= shelf.fileBytes);",
      ],
    ],
  },
  {
    name: "leak-sparse-files",
    about: "files that a few unacked messages keep alive are never compacted",
    edits: [["store/reclaiming/reclaimer.ts", "if (!isWasteful(passed(), shelf, tolerance)) return;", "return;"]],
  },
  {
    name: "leak-sparse-backlog",
    about: "files that an open had no room to compact stay until their messages are fetched",
    edits: [["queue/upkeep.ts", "if (store.isBacklogSparse) await this.backlog.compact();", ""]],
  },
  {
    name: "leak-scratch-files",
    about: "the spill files of a process that crashed are never deleted",
    edits: [
      ["store/recovery/recover.ts", "for (const name of present.filter(isScratch)) await directory.remove(name);", ""],
    ],
  },
  {
    name: "leak-acked-entries",
    about: "acked messages stay in the list of held ones",
    edits: [
      [
        "store/journal/liveness.ts",
        "if (this.passed.length + this.ahead.length <= 1.5 * this.count) return;",
        "return;",
      ],
    ],
  },
  {
    name: "leak-paged-bodies",
    about: "a body that is paged out stays in RAM, uncounted",
    edits: [
      [
        "lanes/lanes.ts",
        "this.leaveRam(alphas);",
        "Object.assign(alphas.block ?? paged[0], { kept: alphas.chunk.bytes });\nthis.leaveRam(alphas);",
      ],
    ],
  },
  {
    name: "leak-small-pins-large",
    about: "an unacked body is a view that pins the whole chunk around it",
    edits: [["lanes/held-bodies.ts", "copyOf(bytes, start, end)", "copyOf(bytes).subarray(start, end)"]],
  },
  {
    name: "leak-borrowed-chunks",
    about: "unacked bodies pin their chunks for as long as they are held",
    edits: [["lanes/held-bodies.ts", "this.borrowedBytes > 0; index--", "false; index--"]],
  },
  {
    name: "leak-spare-files",
    about: "spare files are kept though they break the bound on disk",
    edits: [["store/reclaiming/waste.ts", "ALLOWED_SEGMENTS = 3.5", "ALLOWED_SEGMENTS = 35"]],
  },
  {
    name: "work-sweep-at-every-ack",
    about: "each ack goes over all of the bodies that are held",
    edits: [["lanes/held-bodies.ts", "1.5 * this.count", "this.count"]],
  },
  {
    name: "leak-idle-padding",
    about: "an idle queue keeps the zeros that were laid ahead of its log",
    edits: [["store/reclaiming/tidier.ts", "if (log.isQuiet) await log.end.trim();", ""]],
  },
  {
    name: "leak-loans-past-flush",
    about: "unacked bodies still pin their chunks after a flush, up to an eighth of the limit",
    edits: [["queue/engine.ts", "this.held.bodies.endLoans();", "if (isIdle) this.held.bodies.endLoans();"]],
  },
  {
    name: "leak-neighbours-slab",
    about: "a small body is delivered in the large slab of the body before it",
    edits: [["store/reading/record-cursor.ts", "size < slab.leastBodyBytes || ", ""]],
  },
  {
    name: "rest-forgets-busy-file",
    about: "a file that is being read as the queue falls idle stays open",
    edits: [["queue/upkeep.ts", "closeIdleFiles()) this.idleLook.set(IDLE_LOOK_MS);", "closeIdleFiles());"]],
  },
];
