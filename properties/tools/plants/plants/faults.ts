import type { Plant } from "../plant.js";

/** A disk that fails, damage at rest, and a second opener. */
export const FAULTS: readonly Plant[] = [
  {
    name: "fault-failed-sync-retried",
    about: "a failed sync is tried again as if nothing were lost",
    fieldFault: "failed-sync-is-not-forgotten",
    edits: [["files/failures.ts", "cause instanceof QueueError || isShortage(cause)", "true"]],
  },
  {
    name: "fault-fragment-stays",
    about: "after a failed write, the next one goes on past the fragment",
    fieldFault: "full-disk-leaves-no-fragment",
    edits: [
      [
        "files/data-file.ts",
        "bytes - writtenBytes)));",
        "bytes - writtenBytes).catch((error) => { this.retire(bytes); throw error; })));",
      ],
    ],
  },
  {
    name: "fault-acks-need-space",
    about: "no space is kept in reserve, so a full disk cannot record acks",
    fieldFault: "full-disk-drains",
    edits: [
      [
        "store/journal/journal-file.ts",
        "await this.shrink(name, kept);",
        "await this.shrink(name, kept);\nawait directory.disk.remove(directory.pathOf(RESERVE_NAME));\nthis.reserveBytes = 0;",
      ],
      [
        "store/journal/journal-file.ts",
        "return Math.min(this.sizeBytes, this.reserveBytes);",
        "return this.sizeBytes;",
      ],
    ],
  },
  {
    name: "fault-short-write",
    about: "a short write is taken for a whole one",
    edits: [["files/transfer.ts", "rest.length > 0 && total < needed", "rest.length > 0 && total === 0"]],
  },
  {
    name: "fault-short-read",
    about: "a short read is taken for the end of the file",
    edits: [
      ["files/transfer.ts", "if (bytes === 0) break;", "if (after(rest, bytes).length > 0) return total + bytes;"],
    ],
  },
  {
    name: "fault-unhandled-rejection",
    about: "a failed commit of acks in the background is not handled",
    edits: [
      [
        "queue/upkeep.ts",
        'Promise.all([this.commit(), store.reclaim("background")]));',
        'store.reclaim("background"));\nvoid this.commit();',
      ],
    ],
  },
  {
    name: "fault-body-unchecked",
    about: "a body's checksum is not checked on delivery",
    edits: [["store/reading/record-cursor.ts", " || !contentIsIntact(bytes, start, header)", ""]],
  },
  {
    name: "fault-index-unchecked",
    about: "an index entry's checksum is not checked",
    edits: [["format/index-entry.ts", "bytes.readUInt32LE(start) !== entryCrc(bytes, start, name, offset)", "false"]],
  },
  {
    name: "fault-missing-file-skipped",
    about: "a log file that has gone missing is passed over in silence",
    edits: [
      [
        "store/recovery/recover.ts",
        "const records = [",
        "for (const [name] of state.files) if (!present.map(formatName).includes(name)) state.files.delete(name);\nconst records = [",
      ],
    ],
  },
  {
    name: "lock-is-advisory",
    about: "a second opener goes ahead without the lock",
    fieldFault: "second-opener-is-refused",
    edits: [
      [
        "files/ownership.ts",
        "await disk.lock(join(path, LOCK_NAME));",
        "(await disk.lock(join(path, LOCK_NAME))) ?? { release: async () => {} };",
      ],
    ],
  },
  {
    name: "files-are-public",
    about: "files are created readable by everyone",
    edits: [["files/real-owner.ts", "0o600", "0o644"]],
  },
  {
    name: "fault-one-copy-of-note",
    about: "acks that ride in the log are written once, so a flipped bit brings their messages back",
    edits: [["format/ack-note.ts", "at < start + NOTES_BYTES;", "at < start + NOTE_BYTES;"]],
  },
  {
    name: "fault-rejected-stays",
    about: "a publish made during a write counts as written with it, so it is not withdrawn when its own write fails",
    edits: [["store/writing/log.ts", "this.writtenBelow = endId;", "this.writtenBelow = file.endId;"]],
  },
];
