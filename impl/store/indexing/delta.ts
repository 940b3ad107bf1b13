import { corrupt, ignore } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import type { WriteBehind } from "../../files/write-behind.js";
import type { IdRanges } from "../../format/id-ranges.js";
import { ENTRY_BYTES } from "../../format/index-entry.js";
import { formatName } from "../../format/names.js";
import { type Move, RUN_BYTES, type Run } from "../blocks/run.js";
import { RunList } from "../blocks/run-list.js";
import type { Layout } from "../layout.js";
import { IndexFile, indexFileBytes, messagesIn } from "./index-file.js";

/** Finds the live runs in a range of ids from the blocks themselves, in order. */
export type Relocate = (firstId: number, endId: number) => Promise<Run[]>;

/**
 * The delta lane: a count and a list of index files. It keeps nothing in RAM per message, except for one page that is
 * read ahead. Adding to it only stages entries, and does no I/O.
 */
export class Delta {
  messages = 0;
  /** The first page, once it has been read. Its messages still count as delta's. */
  page = new RunList();
  /** The RAM for that page, counted from the start of its read. */
  pageBytes = 0;
  /** Incremented when runs are dropped or moved, so that a `DeltaCursor` can tell that its runs are stale. */
  drops = 0;
  private files: IndexFile[] = [];
  private guess: Promise<void> | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly arena: Arena,
    private readonly output: WriteBehind,
    private readonly layout: Layout,
    private readonly relocate: Relocate,
  ) {}

  get hasPageReady(): boolean {
    return this.page.runs > 0;
  }

  /** Whether the first page may be read ahead. The last page may still grow, so it never is. */
  mayGuess(roomBytes: number): boolean {
    const isUnread = this.pageBytes === 0 && this.guess === undefined;
    return isUnread && this.messages > this.layout.pageEntries && this.mostPageBytes <= roomBytes;
  }

  mostFilesFor(runs: number): number {
    return Math.ceil((runs * ENTRY_BYTES) / indexFileBytes(this.layout.segmentBytes));
  }

  /** Skips the ids in `holes`, which must be the same set at every call. The run may not begin or end in a hole. */
  append(run: Run, holes?: IdRanges): void {
    if (this.messages <= this.layout.pageEntries) this.forgetPage();
    this.addTo(this.files, run, holes);
  }

  /** `runs` are whole pages, older than all that is here. */
  prepend(runs: readonly Run[]): void {
    this.forgetPage();
    const files = this.filesOf(runs);
    this.files = files.concat(this.files);
  }

  /** Appends one of the catalog's files without reading it. */
  adopt(file: IndexFile): void {
    file.share();
    this.files.push(file);
    this.messages += file.messages;
  }

  /** Reads the first page ahead of need. Errors are ignored here, since `readPage` will read it again. */
  guessPage(): Promise<void> {
    const { page } = this;
    this.pageBytes = this.mostPageBytes;
    this.guess = (this.files[0] as IndexFile)
      .readPage(this.layout.pageEntries)
      .catch(ignore)
      .then((runs) => {
        this.guess = undefined;
        if (runs && page === this.page) this.keepPage(runs);
      });
    return this.guess;
  }

  /** Makes the first page ready for `takePage`. No message moves, so a failure here loses nothing. */
  async readPage(isRebuilt = false): Promise<void> {
    if (this.guess !== undefined) await this.guess;
    if (this.hasPageReady) return;
    const file = this.files[0] as IndexFile;
    const page = await file.readPage(this.layout.pageEntries);
    if (page !== undefined) return this.keepPage(page);

    const runs = requireAll(file, isRebuilt ? [] : await this.relocate(file.firstId, file.endId));
    this.messages -= file.messages;
    this.files.shift()?.release();
    this.prepend(runs);
    await this.readPage(true);
  }

  takePage(): Run[] {
    const page: Run[] = [];
    for (let position = 0; position < this.page.runs; position++) page.push(this.page.at(position));
    const file = this.files[0] as IndexFile;
    this.forgetPage();
    this.messages -= file.messages;
    file.takePage(page);
    this.messages += file.messages;
    if (file.messages === 0) this.files.shift()?.release();
    return page;
  }

  /** Also discards the result of a `guessPage` in flight. */
  forgetPage(): void {
    if (this.pageBytes > 0) this.page = new RunList();
    this.pageBytes = 0;
  }

  /** The runs of the first file with a message from `id` on. */
  async readFileAt(id: number): Promise<Run[]> {
    const file = this.files.find(({ endId }) => endId > id);
    return file === undefined ? [] : ((await file.readRest()) ?? this.relocate(file.firstId, file.endId));
  }

  /**
   * Reads the files with a message in a range of ids, and gives the function that replaces them with files of moved
   * runs. Delta must not change until that is called.
   */
  async prepareMove(firstId: number, endId: number): Promise<(move: Move) => void> {
    const read = new Map<IndexFile, Run[]>();
    for (const file of this.files) {
      if (file.firstId >= endId || file.endId <= firstId) continue;
      // Split at its holes, one file could give millions of runs.
      read.set(file, (await file.readRest(true)) ?? requireAll(file, await this.relocate(file.firstId, file.endId)));
    }
    return (move) => {
      this.drops++;
      this.forgetPage();
      this.files = this.files.flatMap((file) => {
        const runs = read.get(file);
        if (runs === undefined) return file;
        this.messages -= file.messages;
        file.release();
        return this.filesOf(runs.flatMap(move), file.holes);
      });
    };
  }

  /** The runs that `dropFrom` would drop. */
  async readFrom(id: number): Promise<Run[]> {
    const first = this.files.find(({ endId }) => endId > id);
    return first === undefined ? [] : this.relocate(first.firstId, (this.files.at(-1) as IndexFile).endId);
  }

  /** Drops every file with a message from `id` on, whole. */
  dropFrom(id: number): void {
    this.drops++;
    this.forgetPage();
    while ((this.files.at(-1)?.endId ?? id) > id) {
      const file = this.files.pop() as IndexFile;
      this.messages -= file.messages;
      file.release();
    }
  }

  private get mostPageBytes(): number {
    return (this.files[0] as IndexFile).mostPageEntries * RUN_BYTES;
  }

  private keepPage(runs: readonly Run[]): void {
    for (const run of runs) this.page.push(run);
    this.pageBytes = runs.length * RUN_BYTES;
  }

  private filesOf(runs: readonly Run[], holes?: IdRanges): IndexFile[] {
    const files: IndexFile[] = [];
    for (const run of runs) this.addTo(files, run, holes);
    return files;
  }

  private addTo(files: IndexFile[], run: Run, holes?: IdRanges): void {
    const { pageEntries, segmentBytes } = this.layout;
    let file = files.at(-1);
    if (
      file?.name.kind !== "pages" ||
      (file.bytes >= indexFileBytes(segmentBytes) && file.startsPage(run.id, pageEntries))
    ) {
      file = IndexFile.create(this.directory, "pages", run.id);
      files.push(file);
    }
    this.messages -= file.messages;
    file.add(run, this.arena, pageEntries, holes);
    this.messages += file.messages;
    this.output.staged(file, ENTRY_BYTES);
  }
}

function requireAll(file: IndexFile, runs: Run[]): Run[] {
  if (messagesIn(runs) === file.messages) return runs;
  throw corrupt(`${formatName(file.name)} is damaged, and so are the files that it could be rebuilt from`);
}
