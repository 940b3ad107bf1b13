/** Reads a whole queue directory and changes nothing. `inspect` reports the result, and `repair` acts on it. */
import type { Disk } from "../disk.js";
import { codeOf } from "../errors.js";
import { journalsAmong, readState } from "../recovery/claim.js";
import { isSegment } from "../recovery/recover.js";
import { findTail } from "../recovery/tail.js";
import { BlockFile } from "../storage/block-file.js";
import { Directory } from "../storage/directory.js";
import { Health } from "../storage/health.js";
import { IndexFile } from "../storage/index-file.js";
import { emptyState, type FileRecord, type JournalState } from "../storage/journal-format.js";
import { type FileName, formatName, holdsMessages, parseNames } from "../storage/names.js";
import { type Listing, listQueue } from "./listing.js";
import { type LostIds, lostIds, verifyIndexes } from "./losses.js";
import { union } from "./ranges.js";
import { salvageJournal } from "./salvage-journal.js";
import { type Segment, verifySegment } from "./segment.js";

export interface Finding {
  readonly file: string;
  readonly problem: string;
}

export interface Survey {
  readonly listing: Listing;
  readonly state: JournalState;
  /** If not, `state` is what could be salvaged. */
  readonly journalIsWhole: boolean;
  /** The queue's files of messages, in id order. Without a whole journal: every such file. */
  readonly segments: Segment[];
  /** Files that a compaction had not finished or not yet deleted. They may hold a second copy of a message. */
  readonly spares: Segment[];
  readonly lost: LostIds[];
  /** What only a repair mends. */
  readonly damage: Finding[];
  /** What the next open mends by itself. */
  readonly mendedOnOpen: Finding[];
}

export async function survey(disk: Disk, path: string): Promise<Survey> {
  const listing = await listQueue(disk, path);
  const directory = new Directory(disk, path, new Health(), 0, true);
  return new Surveyor(directory, listing).run().finally(() => directory.close());
}

class Surveyor {
  private readonly present: FileName[];
  private readonly damage: Finding[] = [];
  private readonly mendedOnOpen: Finding[] = [];
  private state = emptyState();
  private journalIsWhole = true;

  constructor(
    private readonly directory: Directory,
    private readonly listing: Listing,
  ) {
    this.present = parseNames([...listing.sizes.keys()]);
  }

  async run(): Promise<Survey> {
    await this.readJournal();
    const { directory, listing, state, journalIsWhole, damage, mendedOnOpen } = this;
    const records = [...state.files.values()].sort((a, b) => a[1] - b[1]);
    const indexes = records.filter((record) => !isSegment(record)).map((record) => IndexFile.listed(directory, record));
    const unlisted = this.present.filter((name) => !state.files.has(formatName(name)));
    const listed = records.filter(isSegment).map((record) => BlockFile.listed(directory, record));
    const others = unlisted.filter(holdsMessages).map((name) => BlockFile.listed(directory, unvouched(name)));

    const segments = journalIsWhole
      ? await this.verifyListed(listed, indexes.at(-1)?.endId ?? 0)
      : await this.verifyAll([...listed, ...others]);
    for (const segment of segments) damage.push(...this.describeHarms(segment));
    const spares = journalIsWhole && damage.length > 0 ? await this.verifyAll(others) : [];
    const indexed = await verifyIndexes(indexes, journalIsWhole);
    for (const { name } of indexed.damaged) this.note(name, "is damaged or missing, and is rebuilt from the log");
    const journal = journalsAmong(this.present).at(-1);
    for (const name of journalIsWhole ? unlisted : []) {
      if (name !== journal) this.note(name, "was left by an unclean stop, and is removed");
    }

    const spared = union([state.dead, ...[...segments, ...spares].map(({ intact }) => intact)]);
    const lost = lostIds(segments, indexed, spared);
    return { listing, state, journalIsWhole, segments, spares, lost, damage, mendedOnOpen };
  }

  private async readJournal(): Promise<void> {
    const { directory, present } = this;
    const journal = journalsAmong(present).at(-1);
    try {
      this.state = await readState(directory.disk, directory.path, present);
      // A log is listed before it is written to.
      const isHidden = (name: FileName): boolean => name.number > this.state.lastLog && this.sizeOf(name) > 0;
      if (present.some((name) => name.kind === "log" && isHidden(name))) this.distrust(journal, "has lost its end");
    } catch (error) {
      // The owner of a queue in use may have just replaced the journal.
      if (codeOf(error) !== "CORRUPT" && codeOf(error) !== "ENOENT") throw error;
      this.distrust(journal, journal === undefined ? "is missing" : "is damaged");
      if (journal !== undefined) this.state = await salvageJournal(directory, journal, this.sizeOf(journal));
    }
  }

  private distrust(journal: FileName | undefined, problem: string): void {
    this.journalIsWhole = false;
    const file = journal === undefined ? "the journal" : formatName(journal);
    this.damage.push({ file, problem: `${problem}, which hides what was acked` });
  }

  private async verifyListed(files: readonly BlockFile[], indexedEndId: number): Promise<Segment[]> {
    const segments: Segment[] = [];
    for (const file of files) {
      const { bytes: provenBytes, firstId, endId } = file;
      const isOpenEnded = file === files.at(-1) && file.name.kind === "log";
      segments.push(
        isOpenEnded
          ? await this.verifyNewest(file, indexedEndId)
          : await verifySegment(file, { provenBytes, firstId, endId }, this.state.dead),
      );
    }
    return segments;
  }

  /** The newest log may be longer than the journal says, and its end may be torn. */
  private async verifyNewest(file: BlockFile, indexedEndId: number): Promise<Segment> {
    const { dead, nextId: endId } = this.state;
    const vouchedBytes = file.bytes;
    const hasTail = await findTail(file).then(
      () => true,
      (error) => {
        if (codeOf(error) === "CORRUPT" || codeOf(error) === "ENOENT") return false;
        throw error;
      },
    );
    if (!hasTail) file.found(Math.max(vouchedBytes, this.sizeOf(file.name)));
    const provenBytes = hasTail ? file.bytes : vouchedBytes;
    const segment = await verifySegment(file, { provenBytes, firstId: file.firstId, endId }, dead);
    // An index is listed only once its messages are durable.
    const hasLostEnd = hasTail ? file.endId < indexedEndId : segment.harms.length === 0;
    if (hasLostEnd) segment.harms.push({ offset: file.bytes, firstId: file.endId, endId, exact: false });
    else if (hasTail && file.sizeBytes > file.bytes) {
      this.note(file.name, `ends in ${file.sizeBytes - file.bytes} bytes of padding or of a torn write, which are cut`);
    }
    return segment;
  }

  /** Reads files to their ends, since the journal cannot be trusted to know their lengths. */
  private async verifyAll(files: readonly BlockFile[]): Promise<Segment[]> {
    const segments: Segment[] = [];
    let laterLogId: number | undefined;
    for (const file of files.toSorted((a, b) => b.name.number - a.name.number)) {
      const vouchedBytes = file.bytes;
      file.found(Math.max(vouchedBytes, this.sizeOf(file.name)));
      // A log is cut to its last block before the next one is written to.
      const endId = file.name.kind === "log" ? laterLogId : undefined;
      const provenBytes = endId === undefined ? vouchedBytes : file.bytes;
      const expected = { provenBytes, firstId: file.firstId, endId: endId ?? file.endId };
      const segment = await verifySegment(file, expected, this.state.dead);
      if (file.name.kind === "log" && segment.endOffset > 0) laterLogId = segment.firstId;
      segments.push(segment);
    }
    return segments.reverse();
  }

  private describeHarms({ file: { name }, harms }: Segment): Finding[] {
    const file = formatName(name);
    const size = this.listing.sizes.get(file);
    if (size === undefined) return harms.length > 0 || this.journalIsWhole ? [{ file, problem: "is missing" }] : [];
    return harms.map(({ offset }) => ({
      file,
      problem: offset >= size ? `is cut short at byte ${size}` : `is damaged at byte ${offset}`,
    }));
  }

  private note(name: FileName, problem: string): void {
    this.mendedOnOpen.push({ file: formatName(name), problem });
  }

  private sizeOf(name: FileName): number {
    return this.listing.sizes.get(formatName(name)) ?? 0;
  }
}

function unvouched(name: FileName): FileRecord {
  return [formatName(name), 0, 0, 0];
}
