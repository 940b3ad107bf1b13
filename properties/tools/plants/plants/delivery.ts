import type { Plant } from "../plant.js";

/** Order, flags and bytes, with no crash or fault. */
export const DELIVERY: readonly Plant[] = [
  {
    name: "requeue-goes-behind",
    about: "a returned message waits behind those never delivered",
    fieldFault: "requeue-keeps-its-place",
    edits: [
      [
        "queue/fetch.ts",
        "const returned = held.returned.head();",
        "const returned = lanes.head() ? undefined : held.returned.head();",
      ],
    ],
  },
  {
    name: "requeue-in-call-order",
    about: "returned messages come back in the order of the requeues, not of their ids",
    edits: [["lanes/returned.ts", "if ((heap[parent] as Held).id < message.id) break;", "break;"]],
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
    edits: [["store/writing/group-commit.ts", "else previous.then(start,", "else previous.then(ignore,"]],
  },
  {
    name: "requeue-wakes-no-one",
    about: "a requeue does not wake a waiting consumer",
    edits: [["queue/queue.ts", "this.#consumers.serve();", ""]],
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
    edits: [["lanes/held-set.ts", 'for (const claimed of messages.slice(0, index)) claimed.state = "unacked";', ""]],
  },
  {
    name: "redelivered-lost-on-restart",
    about: "a clean close forgets which messages were delivered",
    edits: [["queue/fetch.ts", "ids.deliveredBelow = message.id + 1;", ""]],
  },
  {
    name: "queued-publish-not-copied",
    about: "a publish that waits its turn keeps the caller's buffer",
    edits: [["queue/publisher.ts", "bodies.map((body) => Buffer.from(body))", "bodies.slice()"]],
  },
  {
    name: "redelivery-shares-its-body",
    about: "a redelivery hands out the queue's own copy of the body",
    edits: [["lanes/held.ts", "copyOf(body as Buffer)", "(body as Buffer)"]],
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
        'if (found === "damaged") return this.deliveries',
        'if (found === "damaged" || (found && found.block.offset + found.block.length === this.parts.settings.segmentBytes)) return this.deliveries',
      ],
    ],
  },
  {
    name: "held-body-in-reused-chunk",
    about: "an unacked body stays in a chunk that is handed out again",
    edits: [
      ["lanes/held-set.ts", "      chunk.retain();\n", ""],
      ["lanes/held-set.ts", "    chunk.release();\n", ""],
    ],
  },
  {
    name: "alphas-share-their-chunk",
    about: "a batch of alphas is delivered as views of the queue's own memory",
    edits: [["store/reading/record-cursor.ts", "copyOf(bytes, start, end, count > 1)", "bytes.subarray(start, end)"]],
  },
];
