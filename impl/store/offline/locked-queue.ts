import { corrupt, QueueError } from "../../errors.js";
import { type Claim, syncNames } from "../../files/claim.js";
import { findHeader } from "../../files/scan.js";
import { withFile } from "../../files/transfer.js";
import type { Header } from "../../format/frame.js";
import type { IdRanges } from "../../format/id-ranges.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, formatName, holdsMessages } from "../../format/names.js";
import { recordBytes, type VisitRecord } from "../../format/records.js";
import type { Finding } from "../../types.js";
import { BlockFile } from "../blocks/block-file.js";
import { locateRuns } from "../blocks/locate.js";
import { type Layout, SMALL_QUEUE_BYTES } from "../layout.js";
import type { Fill } from "../reclaiming/pack.js";
import { findTail, secureTail, type Tail } from "../recovery/tail.js";
import { replaceJournal, unusedLogNumber } from "./new-journal.js";
import { PackedFiles } from "./packed-files.js";
import { liveRecords, requireSoundJournal } from "./snapshot.js";
import { asFrameSource } from "./walk.js";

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
    this.added = new PackedFiles(claimed.directory, layout.pageEntries);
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

    // An interrupted import's files must go. Beside a newer journal that says "closed", an open would refuse them as
    // foreign. And the next import gives out the same ids, so a repair could keep the wrong messages.
    for (const name of contents.files.filter((name) => holdsMessages(name) && !state.files.has(formatName(name)))) {
      // After a crash, other unlisted files stay: the change that dropped them may not be durable.
      if (state.closed || (await hasUnissuedIds(claimed, name))) await directory.remove(name);
    }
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
    await this.replaceState({ files, nextId, lastLog: unusedLogNumber(this.claimed.directory) });
    return newest?.tail.torn ?? [];
  }

  /** Deletes the added files after a failure. Gives false, and keeps them, if the journal may list them. */
  async takeBackAdded(): Promise<boolean> {
    return this.added.records().length === 0 || this.added.takeBack(this.claimed.contents);
  }

  private async replaceState(changed: Partial<JournalState>): Promise<void> {
    const { directory, contents } = this.claimed;
    const { state } = contents;
    const isWide = directory.diskBytes > SMALL_QUEUE_BYTES;
    await syncNames(directory, false);
    await replaceJournal(directory, contents.journals, {
      segmentBytes: this.layout.segmentBytes,
      isWide,
      oldState: { ...state, closed: 0 },
      state: { ...state, ...changed },
    });
  }
}

async function hasUnissuedIds({ directory, contents }: Claim, name: FileName): Promise<boolean> {
  if (name.kind !== "packed") return false;
  const isUnissued = ({ firstId, count }: Header): boolean => firstId + count > contents.state.nextId;
  return withFile(directory.open(name, { mode: "read" }), async (file) => {
    return (await findHeader(asFrameSource(name, file), 0, await file.size(), isUnissued)) !== undefined;
  });
}
