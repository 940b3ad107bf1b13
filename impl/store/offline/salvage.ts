/** What a repair writes: copies of the intact messages in damaged files, and then a journal that lists them. */
import { QueueError } from "../../errors.js";
import type { Contents } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import type { IdRanges } from "../../format/id-ranges.js";
import { formatName } from "../../format/names.js";
import { eachRecordOfFrame, type VisitRecord } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import type { Layout } from "../layout.js";
import { JournalRoom } from "./journal-room.js";
import { checkpointBytes, type NewState, replaceJournal, unusedLogNumber } from "./new-journal.js";
import { PackedFiles } from "./packed-files.js";
import type { Segment } from "./segment.js";
import { walkBlocks } from "./walk.js";

/** A stretch of the repaired queue: the live messages that one segment has within a range of ids. */
export interface Part {
  readonly segment: Segment;
  readonly firstId: number;
  endId: number;
  messages: number;
}

export class Salvage {
  private readonly copies: PackedFiles;
  private readonly room: JournalRoom;

  constructor(
    private readonly directory: Directory,
    private readonly contents: Contents,
    private readonly layout: Layout,
  ) {
    this.copies = new PackedFiles(directory, layout.pageEntries);
    this.room = new JournalRoom(directory, contents.journals);
  }

  /** Writes a part's messages to a new packed file, and syncs it. */
  async copy(part: Part, gone: IdRanges): Promise<FileRecord> {
    const { endOffset, file: surveyed } = part.segment;
    const source = new BlockFile(this.directory, surveyed.name, endOffset);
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

  /** Durably makes `salvaged` the queue's whole state, and then deletes the files that it does not list. */
  async commit(salvaged: NewState): Promise<void> {
    const { directory, contents, layout, room } = this;
    const state = { queue: directory.queue, ...salvaged, lastLog: unusedLogNumber(directory) };
    const replaced = await room.take(checkpointBytes(state));
    await directory.sync();
    await replaceJournal(directory, [replaced], { segmentBytes: layout.segmentBytes, isWide: true, state });
    await room.settle();
    // Index files go too, since they point into the old files. The next open writes new ones.
    for (const old of contents.files) if (!state.files.has(formatName(old))) await directory.remove(old);
  }

  /** Frees the space that was taken, after a failure. Gives false, and keeps it, if the commit may have happened. */
  async takeBack(): Promise<boolean> {
    if (!(await this.copies.takeBack(this.contents))) return false;
    await this.room.giveBack();
    return true;
  }
}
