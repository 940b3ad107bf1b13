import type { Plant } from "../plant.js";

/** What a restart or a crash leaves, and what the next open makes of it. */
export const RECOVERY: readonly Plant[] = [
  {
    name: "recovery-ranges-overlap",
    about: "the scan of the log starts inside what the index already gave",
    fieldFault: "delta-ends-at-the-last-message",
    edits: [
      [
        "store/recovery/rebuild-delta.ts",
        "coveredBelow, Number.POSITIVE_INFINITY, placeAndIndex, await indexes.at(-1)?.readLastBlock()",
        "indexes.at(-1)?.firstId ?? 0, Number.POSITIVE_INFINITY, placeAndIndex",
      ],
    ],
  },
  {
    name: "recovery-reads-empty-range",
    about: "ids that only transient messages used are taken for a backlog",
    fieldFault: "only-transients-then-restart",
    edits: [
      [
        "store/recovery/recover.ts",
        "if (delta.messages > 0) await",
        "if (delta.messages > 0 || (state.deliveredBelow < state.nextId && records.length === 0)) await",
      ],
    ],
  },
  {
    name: "recovery-accepts-zeros",
    about: "recovery does not check the content of the last records, so zeros pass for a body",
    fieldFault: "zeros-are-not-records",
    edits: [
      ["store/recovery/tail.ts", "if (frame !== undefined) file.endId", "file.endId"],
      ["store/recovery/tail.ts", "return frame !== undefined;", "return true;"],
    ],
  },
  {
    name: "recovery-believes-bodies",
    about: "a header is believed wherever it is found, so a body can pose as one",
    fieldFault: "bodies-are-never-framing",
    edits: [
      ["format/frame.ts", "bytes.readUInt32LE(start + OFFSET_FIELD) !== offset || ", ""],
      ["format/frame.ts", "bytes[at + OFFSET_FIELD] === ((base + at) & 0xff)", "true"],
    ],
  },
  {
    name: "recovery-reuses-ids",
    about: "after a crash, ids go on from the log's last message, where an ack may lie in wait",
    fieldFault: "ack-outlives-its-message",
    edits: [
      [
        "store/recovery/recover.ts",
        "await ids.reserve(0,",
        "if (newest && state.deliveredBelow === state.nextId) ids.next = newest.endId;\nawait ids.reserve(0,",
      ],
    ],
  },
  {
    name: "recovery-trusts-saved-length",
    about: "recovery takes the log's length from the journal, which lags behind it",
    fieldFault: "data-ahead-of-its-metadata",
    edits: [
      ["store/recovery/recover.ts", "newest && (await findTail(newest, records))", "undefined as Tail | undefined"],
    ],
  },
  {
    name: "recovery-misses-deleted-file",
    about: "a finished file is deleted before the journal says so",
    fieldFault: "crash-after-deleting-a-segment",
    edits: [["store/reclaiming/reclaimer.ts", "await journal.commit();", ""]],
  },
  {
    name: "recovery-restarts-ids",
    about: "with no log file left, ids start again from 0",
    fieldFault: "ids-outlive-the-last-segment",
    edits: [
      [
        "store/recovery/assemble.ts",
        "new Ids(state)",
        "new Ids(state.files.size > 0 ? state : { ...state, nextId: 0 })",
      ],
    ],
  },
  {
    name: "recovery-dies-on-torn-write",
    about: "an intact record after a torn one is taken for proof of damage",
    fieldFault: "later-sectors-without-the-first",
    edits: [["files/scan.ts", "offset + 1, to, (header) => header.proof)", "offset + 1, to, () => true)"]],
  },
  {
    name: "recovery-keeps-torn-tail",
    about: "what lies past a torn record is left in the file",
    edits: [
      ["store/recovery/tail.ts", "await file.cutPadding();", "await file.use((handle) => handle.sync());"],
      [
        "store/recovery/recover.ts",
        "if (file.sizeBytes > file.bytes)",
        "if (file !== newest && file.sizeBytes > file.bytes)",
      ],
    ],
  },
  {
    name: "recovery-loses-requeued",
    about: "a requeue is recorded as an ack, and the message added back later",
    fieldFault: "requeue-is-never-a-delete",
    edits: [
      [
        "lanes/held-set.ts",
        "this.returned.add(message);",
        "this.returned.add(message);\naddRange(this.liveness.newlyGone, message.id, message.id + 1);",
      ],
      [
        "lanes/held-set.ts",
        "export class HeldSet {",
        'import { addRange } from "../format/id-ranges.js";\nexport class HeldSet {',
      ],
    ],
  },
  {
    name: "recovery-purges-unacked",
    about: "a purge is recorded as covering unacked messages too",
    edits: [["store/journal/liveness.ts", "let from = this.head;", "let from = 0;"]],
  },
  {
    name: "recovery-keeps-old-pages",
    about: "index files are used though the page size has changed",
    edits: [["store/recovery/rebuild-delta.ts", " && state.pageEntries === pageEntries", ""]],
  },
  {
    name: "recovery-index-gap",
    about: "an open takes it that no message lies between two index files",
    edits: [
      [
        "store/recovery/rebuild-delta.ts",
        "if (coveredBelow < file.firstId) await scan(coveredBelow, file.firstId);",
        "if (coveredBelow === 0 && file.firstId > 0) await scan(0, file.firstId);",
      ],
    ],
  },
  {
    name: "ids-in-32-bits",
    about: "a block's first id is stored as a signed 32-bit number",
    edits: [
      [
        "format/frame.ts",
        "writeDoubleLE(fields.firstId,",
        "writeDoubleLE(fields.count > 0 ? fields.firstId | 0 : fields.firstId,",
      ],
    ],
  },
  {
    name: "recovery-ignores-noted-acks",
    about: "an open does not read the acks that rode in the log",
    edits: [["files/noted-acks.ts", "if (noted.length === 0) return state;", "return state;"]],
  },
  {
    name: "recovery-delivers-holes",
    about: "an index entry that spans acked messages gives them too",
    edits: [["store/indexing/index-file.ts", "this.holes ??= holes;", ""]],
  },
  {
    name: "index-at-tail-is-damage",
    about: "an open refuses a log that ends just where an index does",
    edits: [["store/recovery/tail.ts", "record[2] > file.endId", "record[2] >= file.endId"]],
  },
];
