/** What a repair writes: copies of the intact messages in damaged files, and then a journal that lists them. */
import { QueueError } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { Counters, FileRecord } from "../../format/change.js";
import { formatName } from "../../format/names.js";
import { eachRecordOfFrame, type VisitRecord } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import type { Layout } from "../layout.js";
import { JournalRoom } from "./journal-room.js";
import { checkpointBytes, replaceJournal, unusedLogNumber } from "./new-journal.js";
import { PackedFiles } from "./packed-files.js";
import { type Part, standingParts } from "./plan.js";
import type { Survey } from "./survey.js";
import { walkBlocks } from "./walk.js";

// Damage that looks like a torn write can hide the journal's latest `nextId`, so skip ids that may have been used.
const SKIPPED_IDS = 2 ** 32;
const IDS_PER_MS = 1000;

export class Salvage {
  private readonly files = new Map<string, FileRecord>();
  private readonly copies: PackedFiles;
  private readonly room: JournalRoom;

  constructor(
    private readonly directory: Directory,
    private readonly surveyed: Survey,
    private readonly layout: Layout,
  ) {
    this.copies = new PackedFiles(directory, layout.pageEntries, "packed");
    this.room = new JournalRoom(directory, surveyed.contents.journals);
  }

  /** Gives each part a sound file: its own if that can stand, or else a copy. */
  async gather(parts: readonly Part[]): Promise<void> {
    const standing = standingParts(parts, this.surveyed);
    for (const part of parts) {
      const record = standing.has(part) ? recordOf(part) : await this.copy(part);
      this.files.set(record[0], record);
    }
  }

  /** Durably makes what was gathered the queue's whole state, and then deletes the files that it does not list. */
  async commit(nowMs: number): Promise<void> {
    const { directory, surveyed, layout, room, files } = this;
    const { takenBelow, marks, gone } = surveyed.state;
    const counters = { queue: directory.queue, ...countersAfter(surveyed, nowMs), takenBelow };
    const state = { ...counters, files, marks, gone, lastLog: unusedLogNumber(directory) };
    const replaced = await room.take(checkpointBytes(state));
    await directory.sync();
    await replaceJournal(directory, [replaced], { segmentBytes: layout.segmentBytes, isWide: true, state });
    await room.settle();
    // Index files go too, since they point into the old files. The next open writes new ones.
    for (const old of surveyed.contents.files) if (!files.has(formatName(old))) await directory.remove(old);
  }

  /** Frees the space that was taken, after a failure. Gives false, and keeps it, if the commit may have happened. */
  async takeBack(): Promise<boolean> {
    if (!(await this.copies.takeBack(this.surveyed.contents))) return false;
    await this.room.giveBack();
    return true;
  }

  /** Writes a part's messages to a new packed file, and syncs it. */
  private async copy(part: Part): Promise<FileRecord> {
    const { gone } = this.surveyed.state;
    const { endOffset, file } = part.segment;
    const source = new BlockFile(this.directory, file.name, endOffset);
    const record = await this.copies.write(async (append, pause) => {
      let copied = 0;
      const copy: VisitRecord = (id, body, stamp) => {
        if (id < part.firstId || id >= part.endId || gone.has(id)) return;
        append(id, body, stamp);
        copied++;
      };
      await walkBlocks(source, {
        from: 0,
        to: endOffset,
        visit: (header, frame) => frame !== undefined && eachRecordOfFrame(frame, header, copy),
        pause,
      });
      return copied === part.messages;
    });
    if (record !== undefined) return record;
    const advice = "The queue is as it was. Copy it to a sound disk, and repair it there.";
    throw new QueueError("IO", `${formatName(source.name)} gave different bytes when it was read again. ${advice}`);
  }
}

function recordOf({ segment: { file, firstId, intact, endOffset } }: Part): FileRecord {
  return [formatName(file.name), firstId, intact.endId, endOffset];
}

function countersAfter({ state, segments, journalIsWhole }: Survey, nowMs: number): Partial<Counters> {
  const { pageEntries, deliveredBelow, gone } = state;
  const seen = segments.reduce((most, { intact }) => Math.max(most, intact.endId), Math.max(state.nextId, gone.endId));
  if (journalIsWhole) return { nextId: seen + SKIPPED_IDS, deliveredBelow, pageEntries };
  // Acked and transient messages leave no trace of their ids, so the clock stands in for the lost counter.
  const nextId = Math.max(seen + SKIPPED_IDS, nowMs * IDS_PER_MS);
  return { nextId, deliveredBelow: nextId, pageEntries };
}
