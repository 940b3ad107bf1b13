import type { Plant } from "../plant.js";

/** Order, flags and bytes, with no crash or fault. */
export const DELIVERY: readonly Plant[] = [
  {
    name: "requeue-goes-behind",
    about: "a returned message waits behind those never delivered",
    fieldFault: "requeue-keeps-its-place",
    edits: [["queue/engine.ts", "(run !== undefined && run.id < returned.id)", "run !== undefined"]],
  },
  {
    name: "requeue-in-call-order",
    about: "returned messages come back in the order of the requeues, not of their ids",
    edits: [["lanes/heap.ts", "if (keyOf(items[parent] as T) <= key) break;", "break;"]],
  },
  {
    name: "call-overtakes-a-read",
    about: "a call that needs no read runs ahead of a fetch that waits for one",
    fieldFault: "disk-read-is-not-overtaken",
    edits: [
      [
        "queue/executor.ts",
        "if (this.busy) return this.enqueue(task, false);",
        "if (this.busy && task.prepare) return this.enqueue(task, false);",
      ],
    ],
  },
  {
    name: "confirm-is-forgotten",
    about: "a publish made during a write is never confirmed",
    fieldFault: "lone-publish-is-confirmed",
    edits: [["store/writing/group-commit.ts", "await previous;", "await previous.then(() => new Promise(ignore));"]],
  },
  {
    name: "requeue-wakes-no-one",
    about: "a requeue does not wake a waiting consumer",
    edits: [["queue/gate.ts", "this.consumers.serve();", ""]],
  },
  {
    name: "abort-is-ignored",
    about: "an abort does not end a wait",
    edits: [["queue/consumers.ts", "onAbort(signal, giveUp)", "onAbort(signal, ignore)"]],
  },
  {
    name: "batch-passes-max-bytes",
    about: "a batch takes the message that passes maxBytes",
    edits: [["queue/fetch.ts", "this.bytes + size <= this.want.maxBytes", "this.bytes <= this.want.maxBytes"]],
  },
  {
    name: "ack-is-partial",
    about: "an ack with one unknown id still claims those before it",
    edits: [["lanes/held-set.ts", "claimed.state = from;", ";"]],
  },
  {
    name: "redelivered-lost-on-restart",
    about: "a clean close forgets which messages were delivered",
    edits: [["store/journal/marks.ts", "this.takenBelow = id + 1;", ";"]],
  },
  {
    name: "queued-publish-not-copied",
    about: "a publish that waits its turn keeps the caller's buffer",
    edits: [["queue/publisher.ts", "bodies.map((body) => Buffer.from(body))", "bodies.slice()"]],
  },
  {
    name: "redelivery-shares-its-body",
    about: "a redelivery hands out the queue's own copy of the body",
    edits: [["lanes/held-bodies.ts", ": copyOf(body);", ": body;"]],
  },
  {
    name: "chunk-recycled-too-soon",
    about: "an alpha does not hold on to the memory that its body is in",
    edits: [["lanes/runs.ts", "chunk.retain();", ""]],
  },
  {
    name: "size-in-16-bits",
    about: "a record's size loses its upper bytes",
    edits: [["format/records.ts", "size >>> 16", "0"]],
  },
  {
    name: "exact-fill-reads-as-damage",
    about: "the reader takes a block that ends exactly at the segment's size for one that was cut off",
    fieldFault: "segment-filled-exactly",
    edits: [
      [
        "queue/fetch.ts",
        'if (found === "damaged") return this.mayReportDamage',
        'if (found === "damaged" || (found && found.block.offset + found.block.length === this.engine.segmentBytes)) return this.mayReportDamage',
      ],
      [
        "queue/engine.ts",
        "this.clock = new Clock",
        "this.segmentBytes = settings.segmentBytes;\nthis.clock = new Clock",
      ],
    ],
  },
  {
    name: "held-body-in-reused-chunk",
    about: "an unacked body stays in a chunk that is handed out again",
    edits: [
      ["lanes/held-bodies.ts", "chunk.retain();", ""],
      ["lanes/held-bodies.ts", "chunk.release();", ""],
    ],
  },
  {
    name: "alphas-share-their-chunk",
    about: "alphas are delivered as views of the queue's own memory",
    edits: [["store/reading/record-cursor.ts", "RecordCursor(undefined, false,", "RecordCursor(undefined, true,"]],
  },
  {
    name: "bodies-share-their-read",
    about: "a body is delivered as a view of a read buffer, which is then reused",
    edits: [["store/reading/record-cursor.ts", "isOwn && count === 1", "count === 1"]],
  },
  {
    name: "read-buffer-reused-too-soon",
    about: "a read buffer is reused while its blocks are still cached",
    edits: [
      [
        "store/reading/read-ahead.ts",
        "load.foundEnd = offset + found;",
        "load.foundEnd = offset + found;\nchunk.release();",
      ],
      ["store/reading/read-ahead.ts", "if (load.foundEnd !== undefined) load.chunk.release();", ""],
    ],
  },
  {
    name: "read-buffer-reused-in-flight",
    about: "a read buffer is reused while a read that was given up is still filling it",
    edits: [["store/reading/read-ahead.ts", "if (load.foundEnd !== undefined) load.chunk", "load.chunk"]],
  },
  {
    name: "slab-space-given-twice",
    about: "only the first of the bodies that are copied together takes up room in their slab",
    edits: [["store/reading/record-cursor.ts", "slab.used += end - start;", "slab.used += this.at - start;"]],
  },
  {
    name: "waiter-loses-its-place",
    about: "a waiter that was woken in vain goes to the back of the line",
    edits: [["queue/consumers.ts", "this.waiters.joinAtFront(waiter)", "this.waiters.join(waiter)"]],
  },
  {
    name: "abort-listener-removed-early",
    about: "the last of several waiters on one signal no longer hears it",
    edits: [["queue/abort.ts", "size === 0) signal.removeEventListener", "size <= 1) signal.removeEventListener"]],
  },
  {
    name: "large-redelivery-shared",
    about: "a large body that is redelivered from disk is a view of a buffer that the engine keeps",
    edits: [["store/reading/held-reader.ts", "window.bytes, start)", "window.bytes, start, length > 2 ** 16)"]],
  },
];
