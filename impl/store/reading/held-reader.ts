import type { Block } from "../blocks/block.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Held } from "../journal/held.js";
import { type Found, RecordCursor } from "./record-cursor.js";

const MOST_WINDOW_BYTES = 256 * 2 ** 10;
// Neighbouring ids can lie in the log, in a packed file and in spills.
const MOST_WINDOWS = 4;

interface Window {
  readonly file: BlockFile;
  readonly offset: number;
  readonly bytes: Buffer;
  /** The bytes actually read: fewer than `bytes.length` if the file is cut short. */
  readonly found: number;
}

/**
 * Reads the bodies of messages that have left the lanes. Many of them have a block each, in rising or falling order,
 * so a read takes the bytes around its block too. Consumers get copies, since a body may be asked for again.
 */
export class HeldReader {
  bytes = 0;
  /** Oldest first. */
  private windows: Window[] = [];
  private cursor: RecordCursor | undefined;
  /** After a failed read, a block is tried alone, so that a bad sector stops only its own messages. */
  private isCautious = false;

  find({ id, stamp, block }: Pick<Held, "id" | "stamp" | "block">): Found {
    if (block === undefined) return "damaged";
    if (this.cursor?.block !== block) {
      const { file, offset, length } = block.seal();
      const window = this.windows.find(
        (it) => it.file === file && it.offset <= offset && offset + length <= it.offset + it.bytes.length,
      );
      if (window === undefined) return "unread";
      const start = offset - window.offset;
      this.cursor = start + length <= window.found ? RecordCursor.check(block, stamp, window.bytes, start) : undefined;
    }
    if (this.cursor?.seek(id)) return this.cursor;
    this.drop();
    return "damaged";
  }

  async read(block: Block, budgetBytes: number): Promise<void> {
    const { file } = block;
    const grain = this.isCautious ? 1 : Math.max(1, Math.floor(Math.min(budgetBytes / 8, MOST_WINDOW_BYTES)));
    const blockEnd = block.offset + block.length;
    const offset = block.offset - (block.offset % grain);
    const end = Math.max(blockEnd, Math.min(Math.ceil(blockEnd / grain) * grain, file.bytes));
    const bytes = Buffer.allocUnsafeSlow(end - offset);
    this.isCautious = true;
    const found = await file.read([bytes], offset);
    this.isCautious = false;
    this.windows.push({ file, offset, bytes, found });
    this.bytes += bytes.length;
    while (this.windows.length > (this.bytes > budgetBytes / 2 ? 1 : MOST_WINDOWS)) {
      this.bytes -= (this.windows.shift() as Window).bytes.length;
    }
  }

  drop(): void {
    if (this.bytes === 0) return;
    this.windows = [];
    this.cursor = undefined;
    this.bytes = 0;
  }
}
