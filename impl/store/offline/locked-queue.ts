import { corrupt, QueueError } from "../../errors.js";
import { type Claim, syncNames } from "../../files/claim.js";
import { IdRanges } from "../../format/id-ranges.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, formatName, holdsMessages } from "../../format/names.js";
import { recordBytes, type VisitRecord } from "../../format/records.js";
import type { Finding } from "../../types.js";
import { BlockFile } from "../blocks/block-file.js";
import { locateRuns } from "../blocks/locate.js";
import { type Layout, SMALL_QUEUE_BYTES } from "../layout.js";
import type { Fill } from "../reclaiming/pack.js";
import { findTail, secureTail, type Tail } from "../recovery/tail.js";
import { type NewJournal, replaceJournal, unusedLogNumber } from "./new-journal.js";
import { PackedFiles } from "./packed-files.js";
import { union } from "./ranges.js";
import { liveRecords, requireSoundJournal } from "./snapshot.js";

/** A sound queue that is locked but not open. It takes one commit, of which a crash leaves all or none. */
export class LockedQueue {
  private readonly added: PackedFiles;

  private constructor(
    private readonly claimed: Claim,
    private readonly layout: Layout,
    /** Those that may hold a live message, in id order. */
    private readonly files: readonly BlockFile[],
    /** The log that may be longer than the journal says. Its `bytes` and `endId` are the true ones. */
    private readonly newest: { readonly file: BlockFile; readonly tail: Tail } | undefined,
  ) {
    this.added = new PackedFiles(claimed.directory, layout.pageEntries, "incoming");
  }

  /** Throws `CORRUPT` if the queue needs a repair, and `NOT_A_QUEUE` if there is none. */
  static async load(claimed: Claim, layout: Layout): Promise<LockedQueue> {
    const { directory, contents } = claimed;
    const { state, journals, names } = contents;
    await requireSoundJournal(directory, contents);
    if (journals.length === 0) throw new QueueError("NOT_A_QUEUE", `There is no queue in ${directory.path}.`);
    const present = new Set(names);
    const files = liveRecords(state).map((record) => {
      if (!present.has(record[0])) throw corrupt(`${directory.pathOf(record[0])} is missing`);
      return BlockFile.listed(directory, record);
    });
    const file = files.find(({ name }) => name.number === state.lastLog);
    const newest = file && { file, tail: await findTail(file, state.files.values()) };

    // Beside a newer journal that says "closed", an open would refuse an unlisted file as foreign. After a crash such a
    // file stays, since the change that dropped it may not be durable.
    const isLeftover = (name: FileName): boolean =>
      name.kind === "incoming" || (state.closed === 1 && holdsMessages(name) && !state.files.has(formatName(name)));
    for (const name of contents.files.filter(isLeftover)) await directory.remove(name);
    return new LockedQueue(claimed, layout, files, newest);
  }

  /** As it was before the commit. */
  get state(): JournalState {
    return this.claimed.contents.state;
  }

  /** Visits the id of each message in the files, except the `skipped` ones. Reads only block headers. */
  eachStoredId(skipped: IdRanges, visit: (id: number) => void): Promise<void> {
    return locateRuns(this.files, {
      firstId: 0,
      endId: this.state.nextId,
      gone: skipped,
      pageEntries: this.layout.pageEntries,
      found(run): void {
        for (let id = run.id; id < run.endId; id++) if (!skipped.has(id)) visit(id);
      },
    });
  }

  /** Durably replaces the gone ids or the marks. */
  commit(changed: Partial<Pick<JournalState, "gone" | "marks">>): Promise<void> {
    return this.replaceState(changed);
  }

  /** Writes and syncs files of new messages, which join the queue at `commitAdded`. `more` gives false at the end. */
  async add(more: (append: VisitRecord) => Promise<boolean>): Promise<void> {
    let hasMore = true;
    const fill: Fill = async (append, pause) => {
      for (let bytes = 0; bytes < this.layout.segmentBytes && hasMore; await pause()) {
        hasMore = await more((id, stored, stamp) => {
          append(id, stored, stamp);
          bytes += recordBytes(stored.length);
        });
      }
      return true;
    };
    while (hasMore) await this.added.write(fill);
  }

  /** Durably lists the added files, whose ids are all below `nextId`. Gives the torn write that it cut off, if any. */
  async commitAdded(nextId: number): Promise<Finding[]> {
    const { newest } = this;
    if (newest !== undefined) await secureTail(newest.file, newest.tail);
    const files = new Map(this.state.files);
    const records = this.added.records();
    for (const record of newest ? [newest.file.record(), ...records] : records) files.set(record[0], record);
    // A repair reads unlisted packed files. So the new ids count as gone from before the files take such names until
    // they are listed. If the import stops between, its messages are like acked ones, and their ids are not reused.
    const gone = union([this.state.gone, new IdRanges([this.state.nextId, nextId])]);
    await this.replaceState(
      { files, nextId, lastLog: unusedLogNumber(this.claimed.directory) },
      { state: { ...this.state, closed: 0, nextId, gone }, work: () => this.added.rename() },
    );
    return newest?.tail.torn ?? [];
  }

  /** Deletes the added files after a failure. Gives false, and keeps them, if the journal may list them. */
  async takeBackAdded(): Promise<boolean> {
    return this.added.records().length === 0 || this.added.takeBack(this.claimed.contents);
  }

  private async replaceState(changed: Partial<JournalState>, interim?: NewJournal["interim"]): Promise<void> {
    const { directory, contents } = this.claimed;
    const { state } = contents;
    const isWide = directory.diskBytes > SMALL_QUEUE_BYTES;
    await syncNames(directory, false);
    await replaceJournal(directory, contents.journals, {
      segmentBytes: this.layout.segmentBytes,
      isWide,
      oldState: { ...state, closed: 0 },
      interim,
      state: { ...state, ...changed },
    });
  }
}
