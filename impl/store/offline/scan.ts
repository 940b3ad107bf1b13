/**
 * Reads a queue's messages in id order, without the lock. Its owner may append, compact, cut, delete and reuse files
 * meanwhile, but updates the journal before it removes any bytes. So an intact block is always trusted, and wherever
 * a file stops short, a fresh snapshot of the journal says whether the rest has moved or is damaged.
 */
import { join } from "node:path";
import { codeOf, ignore, QueueError } from "../../errors.js";
import type { Disk } from "../../files/disk.js";
import { type FrameSource, findHeader, walkFrames } from "../../files/scan.js";
import { type FileRecord, listsMessages } from "../../format/change.js";
import type { Header } from "../../format/frame.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, parseName } from "../../format/names.js";
import { eachRecordOfFrame, recordsFit } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { StoredMessage } from "../../types.js";
import { liveRecords, readSnapshot } from "./snapshot.js";
import { asFrameSource } from "./walk.js";

const BATCH_BYTES = 224 * 2 ** 10;

/** Which messages a scan gives, according to one snapshot of the journal. */
export interface Selection {
  readonly state: JournalState;
  /** If false, no id in the range is selected. `stamp` is the stamp that they share, if it is known. */
  mayHave(firstId: number, endId: number, stamp?: Stamp): boolean;
  /** Gives the message if it is selected. It may keep `stored`. */
  pick(id: number, stored: Buffer, stamp: Stamp): StoredMessage | undefined;
}

/** Where a file stopped giving blocks, though the journal does not say that it ends there. */
interface Stop {
  /** True if the file is known to have had more blocks. If false, this is the end of the newest log. */
  readonly isShort: boolean;
  /** The next block whose header is intact. */
  readonly next: Header | undefined;
}

export class Scan {
  /** Every message below this id has been given, or passed over. */
  private nextId = 0;
  /** Messages from here on were published after the scan began. */
  private endId = Infinity;
  private firstState: JournalState | undefined;
  /** `start` is the file's beginning, or the first block after its last damage. */
  private place = { file: "", start: 0, offset: 0 };
  /** By file, the offset at which it last stopped short. */
  private readonly doubted = new Map<string, number>();
  private readonly finished = new Set<string>();
  private readonly damage: string[] = [];

  constructor(
    private readonly disk: Disk,
    private readonly path: string,
    private readonly selectionOf: (state: JournalState) => Selection,
  ) {}

  async *batches(): AsyncGenerator<StoredMessage[]> {
    for (let selection: Selection | undefined = await this.select(); selection !== undefined; ) {
      selection = yield* this.follow(selection);
    }
  }

  /** Throws `CORRUPT` if damage hid any message so far. */
  requireNoDamage(): void {
    const { damage, path } = this;
    if (damage.length === 0) return;
    const more = damage.length > 1 ? `, and there is damage in ${damage.length - 1} more places` : "";
    throw new QueueError("CORRUPT", `In ${path}, ${damage[0]}${more}. The rest was read. Run \`varq inspect\`.`);
  }

  private async select(): Promise<Selection> {
    const state = await readSnapshot(this.disk, this.path);
    this.firstState ??= state;
    this.endId = Math.min(this.endId, state.nextId);
    for (const [file, firstId] of state.files.values()) {
      const { kind, number } = parseName(file) as FileName;
      if (kind === "log" && number > this.firstState.lastLog) this.endId = Math.min(this.endId, firstId);
    }
    return this.selectionOf(state);
  }

  /** Reads while the files match the snapshot. Gives a fresh snapshot to continue with, or `undefined` when done. */
  private async *follow(selection: Selection): AsyncGenerator<StoredMessage[], Selection | undefined> {
    for (const record of liveRecords(selection.state)) {
      const [file, firstId] = record;
      const endId = Math.min(isOpenEnded(file, selection.state) ? Infinity : record[2], this.endId);
      if (this.finished.has(file) || !selection.mayHave(Math.max(firstId, this.nextId), endId)) continue;
      if (this.place.file !== file) this.place = { file, start: 0, offset: 0 };
      const stop = yield* this.read(record, selection);
      if (stop === undefined) continue;
      const fresh = await this.select();
      const now = fresh.state.files.get(file);
      if (now === undefined) return fresh;
      if (isOpenEnded(file, fresh.state) && !stop.isShort) return undefined;
      if (stop.isShort && (isOpenEnded(file, fresh.state) || this.place.offset < now[3])) this.doubt(now, stop, fresh);
      return fresh;
    }
    return undefined;
  }

  private async *read(record: FileRecord, selection: Selection): AsyncGenerator<StoredMessage[], Stop | undefined> {
    const [file, , , vouchedBytes] = record;
    const { place } = this;
    const isOpen = isOpenEnded(file, selection.state);
    const handle = await this.disk.open(join(this.path, file), { mode: "read" }).catch((error) => {
      if (codeOf(error) !== "ENOENT") throw error;
    });
    if (handle === undefined) return { isShort: true, next: undefined };
    try {
      const source = asFrameSource(parseName(file) as FileName, handle);
      const to = isOpen ? await handle.size() : vouchedBytes;
      for (let from = -1; place.offset > from; ) {
        from = place.offset;
        const batch = await this.readBatch(source, to, selection);
        if (batch.length > 0) yield batch;
      }
      if (this.nextId >= this.endId || (!isOpen && place.offset >= vouchedBytes)) return undefined;
      const isKnownLonger =
        place.offset < vouchedBytes || Math.max(this.nextId, record[2]) < indexedEndId(selection.state);
      if (isKnownLonger) return { isShort: true, next: await findHeader(source, place.offset + 1, to, () => true) };
      return await this.lookPastEnd(source, to);
    } finally {
      await handle.close().catch(ignore);
    }
  }

  /** A later proof means that the log continues. Stop at its last header, or a busy log's scan would never end. */
  private async lookPastEnd(source: FrameSource, to: number): Promise<Stop> {
    const stop = { isShort: false, next: undefined as Header | undefined };
    let endId = 0;
    await findHeader(source, this.place.offset + 1, to, (header) => {
      stop.next ??= header;
      stop.isShort ||= header.proof;
      endId = Math.max(endId, header.firstId + header.count);
      return false;
    });
    if (stop.isShort) this.endId = Math.min(this.endId, endId);
    return stop;
  }

  private async readBatch(source: FrameSource, to: number, selection: Selection): Promise<StoredMessage[]> {
    const batch: StoredMessage[] = [];
    const { place } = this;
    let bytes = 0;
    const visit = (header: Header, frame: Buffer | undefined): boolean => {
      const endId = header.firstId + header.count;
      if (bytes >= BATCH_BYTES || this.nextId >= this.endId) return false;
      if (frame === undefined || !recordsFit(frame, 0, header)) return false;
      if (selection.mayHave(Math.max(header.firstId, this.nextId), endId, header.stamp)) {
        eachRecordOfFrame(Buffer.from(frame), header, (id, stored, stamp) => {
          const message = id < this.nextId ? undefined : selection.pick(id, stored, stamp);
          if (message !== undefined) batch.push(message);
        });
        bytes += header.length;
      }
      this.nextId = Math.max(this.nextId, endId);
      return true;
    };
    place.offset = await walkFrames(source, { from: place.offset, to, content: true, visit });
    return batch;
  }

  /** Retries once, in case a write was under way. A second stop at that offset is recorded as damage and skipped. */
  private doubt([file, firstId, listedEndId]: FileRecord, { next }: Stop, selection: Selection): void {
    const { offset } = this.place;
    if (this.doubted.get(file) !== offset) {
      this.doubted.set(file, offset);
      // The last blocks may have been withdrawn and written over, so that none begins here now.
      this.place.offset = this.place.start;
      return;
    }
    const fromId = Math.max(this.nextId, firstId);
    const endId = next?.firstId ?? (isOpenEnded(file, selection.state) ? selection.state.nextId : listedEndId);
    if (selection.mayHave(fromId, endId)) {
      const ids = `any message with an id from ${fromId} to ${endId - 1}`;
      this.damage.push(`${file} is damaged or missing at byte ${offset}, which hides ${ids}`);
    }
    if (next === undefined) this.finished.add(file);
    else {
      this.place = { file, start: next.offset, offset: next.offset };
      this.nextId = Math.max(this.nextId, next.firstId);
    }
  }
}

function isOpenEnded(file: string, { lastLog }: JournalState): boolean {
  return parseName(file)?.number === lastLog;
}

/** An index is listed only once its messages are durable. */
function indexedEndId({ files }: JournalState): number {
  return [...files.values()].reduce((most, record) => (listsMessages(record) ? most : Math.max(most, record[2])), 0);
}
