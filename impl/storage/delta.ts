import { corrupt } from "../errors.js";
import type { Arena } from "../memory/chunks.js";
import type { Run } from "../memory/run.js";
import type { Settings } from "../settings.js";
import type { Directory } from "./directory.js";
import { ENTRY_BYTES, IndexFile, indexFileBytes } from "./index-file.js";
import { formatName } from "./names.js";
import type { WriteBehind } from "./write-behind.js";

/** Finds the live runs in a range of ids from the blocks themselves, in order. */
export type Relocate = (firstId: number, endId: number) => Promise<Run[]>;

/** The delta lane: a count, and a row of index files. It holds no RAM for any message. */
export class Delta {
  messages = 0;
  private files: IndexFile[] = [];
  private page: Run[] | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly arena: Arena,
    private readonly output: WriteBehind,
    private readonly settings: Settings,
    private readonly relocate: Relocate,
  ) {}

  get hasPageReady(): boolean {
    return this.page !== undefined;
  }

  mostFilesFor(runs: number): number {
    return Math.ceil((runs * ENTRY_BYTES) / indexFileBytes(this.settings.segmentBytes));
  }

  append(run: Run): void {
    this.addTo(this.files, run);
  }

  /** `runs` are whole pages, older than all that is here. */
  prepend(runs: readonly Run[]): void {
    const files: IndexFile[] = [];
    for (const run of runs) this.addTo(files, run);
    this.files = files.concat(this.files);
  }

  /** Appends a file of the catalog as it stands. */
  adopt(file: IndexFile): void {
    file.share();
    this.files.push(file);
    this.messages += file.messages;
  }

  /** Makes the first page ready for `takePage`. No message moves, so a failure here loses nothing. */
  async readPage(isRebuilt = false): Promise<void> {
    const file = this.files[0] as IndexFile;
    this.page = await file.readPage(this.settings.pageEntries);
    if (this.page !== undefined) return;

    const runs = isRebuilt ? [] : await this.relocate(file.firstId, file.endId);
    if (runs.reduce((sum, run) => sum + run.count, 0) !== file.messages) {
      throw corrupt(`${formatName(file.name)} is damaged, and so are the files that it could be rebuilt from`);
    }
    this.messages -= file.messages;
    this.files.shift()?.release();
    this.prepend(runs);
    await this.readPage(true);
  }

  takePage(): Run[] {
    const page = this.page as Run[];
    const file = this.files[0] as IndexFile;
    this.forgetPage();
    this.messages -= file.messages;
    file.takePage(page);
    this.messages += file.messages;
    if (file.messages === 0) this.files.shift()?.release();
    return page;
  }

  /** A page that was read and not taken goes stale when more is rolled. */
  forgetPage(): void {
    this.page = undefined;
  }

  clear(): void {
    for (const file of this.files.splice(0)) file.release();
    this.messages = 0;
  }

  private addTo(files: IndexFile[], run: Run): void {
    const { pageEntries, segmentBytes } = this.settings;
    let file = files.at(-1);
    if (
      file?.name.kind !== "pages" ||
      (file.bytes >= indexFileBytes(segmentBytes) && file.startsPage(run.id, pageEntries))
    ) {
      file = new IndexFile(this.directory, this.directory.newName("pages"));
      files.push(file);
    }
    file.add(run, this.arena, pageEntries);
    this.messages += run.count;
    this.output.staged(file, ENTRY_BYTES);
    this.output.nudge();
  }
}
