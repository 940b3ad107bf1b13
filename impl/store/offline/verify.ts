import { codeOf } from "../../errors.js";
import type { Contents } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import type { Disk } from "../../files/disk.js";
import { type FileRecord, listsMessages } from "../../format/change.js";
import { type FileName, formatName, holdsMessages } from "../../format/names.js";
import type { Finding } from "../../types.js";
import { BlockFile } from "../blocks/block-file.js";
import { IndexFile } from "../indexing/index-file.js";
import { findTail } from "../recovery/tail.js";
import { type Indexed, verifyIndexes } from "./indexed.js";
import { readOnlyDirectory } from "./read-only.js";
import { type Segment, verifySegment } from "./segment.js";

export interface Verified {
  /** If false, the journal's state is only what could be salvaged. */
  readonly journalIsWhole: boolean;
  /** The queue's files of messages, in id order. Without a whole journal: every such file. */
  readonly segments: Segment[];
  /**
   * What an interrupted compaction, repair or import left, which may hold a second copy of a message. Empty unless the
   * journal is whole and there is damage.
   */
  readonly unlistedSegments: Segment[];
  readonly indexed: Indexed;
  /** What only a repair mends. */
  readonly damage: Finding[];
  /** What the next open mends by itself. */
  readonly mendedOnOpen: Finding[];
}

/** Verifies every checksum in the files, and changes nothing. `sizes` must have been read before `contents`. */
export async function verifyFiles(
  disk: Disk,
  path: string,
  contents: Contents,
  sizes: ReadonlyMap<string, number>,
): Promise<Verified> {
  const directory = readOnlyDirectory(disk, path);
  try {
    return await new Verifier(directory, contents, sizes).run();
  } finally {
    await directory.close();
  }
}

class Verifier {
  private readonly mendedOnOpen: Finding[] = [];

  constructor(
    private readonly directory: Directory,
    private readonly contents: Contents,
    private readonly sizes: ReadonlyMap<string, number>,
  ) {}

  async run(): Promise<Verified> {
    const { directory, contents, mendedOnOpen } = this;
    const { journals, files, state, intruder } = contents;
    const journalDamage = contents.journalDamage ?? this.findLostEnd();
    const journalIsWhole = journalDamage === undefined;
    const damage = journalIsWhole
      ? []
      : [{ ...journalDamage, problem: `${journalDamage.problem}, which hides what was acked` }];
    if (intruder !== undefined) damage.push(intruder);
    mendedOnOpen.push(...contents.mended);
    const records = [...state.files.values()].sort((a, b) => a[1] - b[1]);
    const indexes = records
      .filter((record) => !listsMessages(record))
      .map((record) => IndexFile.listed(directory, record));
    const unlisted = files.filter((name) => !state.files.has(formatName(name)));
    const listed = records.filter(listsMessages).map((record) => BlockFile.listed(directory, record));
    const others = unlisted.filter(holdsMessages).map((name) => BlockFile.listed(directory, unvouched(name)));

    const segments = journalIsWhole ? await this.verifyListed(listed) : await this.verifyAll([...listed, ...others]);
    for (const segment of segments) damage.push(...this.describeHarms(segment, journalIsWhole));
    const unlistedSegments = journalIsWhole && damage.length > 0 ? await this.verifyAll(others) : [];
    const indexed = await verifyIndexes(indexes);
    for (const name of indexed.damaged) this.note(name, "is damaged or missing, and is rebuilt from the log");
    for (const name of journalIsWhole && intruder === undefined ? [...journals.slice(0, -1), ...unlisted] : []) {
      this.note(name, "was left by an unclean stop, and is removed");
    }
    return { journalIsWhole, segments, unlistedSegments, indexed, damage, mendedOnOpen };
  }

  private findLostEnd(): Finding | undefined {
    const { journals, files, state } = this.contents;
    const isUnheardOf = (name: FileName): boolean =>
      name.kind === "log" && name.number > state.lastLog && this.sizeOf(name) > 0;
    if (!files.some(isUnheardOf)) return undefined;
    return { file: formatName(journals.at(-1) as FileName), problem: "has lost its end" };
  }

  private async verifyListed(files: readonly BlockFile[]): Promise<Segment[]> {
    const { gone, lastLog } = this.contents.state;
    const segments: Segment[] = [];
    for (const file of files) {
      const { bytes: provenBytes, firstId, endId } = file;
      const isOpenEnded = file.name.number === lastLog;
      segments.push(
        isOpenEnded ? await this.verifyNewest(file) : await verifySegment(file, { provenBytes, firstId, endId }, gone),
      );
    }
    return segments;
  }

  /** The newest log may be longer than the journal says, and its end may be torn. */
  private async verifyNewest(file: BlockFile): Promise<Segment> {
    const { files, gone, nextId: endId } = this.contents.state;
    const vouchedBytes = file.bytes;
    const tail = await findTail(file, files.values()).catch((error) => {
      if (codeOf(error) !== "CORRUPT" && codeOf(error) !== "ENOENT") throw error;
    });
    const hasTail = tail !== undefined;
    if (!hasTail) file.found(Math.max(vouchedBytes, this.sizeOf(file.name)));
    const provenBytes = hasTail ? file.bytes : vouchedBytes;
    const segment = await verifySegment(file, { provenBytes, firstId: file.firstId, endId }, gone);
    const hasLostEnd = !hasTail && segment.harms.length === 0;
    if (hasLostEnd) segment.harms.push({ offset: file.bytes, firstId: file.endId, endId, exact: false });
    else if (hasTail && tail.torn.length > 0) this.mendedOnOpen.push(...tail.torn);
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
      const segment = await verifySegment(file, expected, this.contents.state.gone);
      if (file.name.kind === "log" && segment.endOffset > 0) laterLogId = segment.firstId;
      segments.push(segment);
    }
    return segments.reverse();
  }

  private describeHarms({ file: { name }, harms }: Segment, journalIsWhole: boolean): Finding[] {
    const file = formatName(name);
    const size = this.sizes.get(file);
    if (size === undefined) return harms.length > 0 || journalIsWhole ? [{ file, problem: "is missing" }] : [];
    return harms.map(({ offset }) => ({
      file,
      problem: offset >= size ? `is cut short at byte ${size}` : `is damaged at byte ${offset}`,
    }));
  }

  private note(name: FileName, problem: string): void {
    this.mendedOnOpen.push({ file: formatName(name), problem });
  }

  private sizeOf(name: FileName): number {
    return this.sizes.get(formatName(name)) ?? 0;
  }
}

function unvouched(name: FileName): FileRecord {
  return [formatName(name), 0, 0, 0];
}
