import type { Held } from "../../lanes/held.js";
import type { Lane } from "../blocks/run-list.js";
import type { Run } from "../blocks/run.js";
import type { Block } from "../../format/records.js";
import type { Delta } from "../index/delta.js";
import { ReadAhead } from "./read-ahead.js";
import { RecordCursor } from "./record-cursor.js";

/** A cursor at the message; or that its block has yet to be read; or that it was read and is damaged. */
export type Found = RecordCursor | "unread" | "damaged";

/** Brings bodies back from disk, checked. */
export class Reader {
  readonly ahead: ReadAhead;
  private cursor: RecordCursor | undefined;
  /** Returned messages have their own copy of a block, since consumers may write to what read-ahead holds. */
  private returned: { readonly block: Block; readonly found: Found } | undefined;

  constructor(
    private readonly q3: Lane,
    delta: Delta,
  ) {
    this.ahead = new ReadAhead(q3, delta);
  }

  get bytes(): number {
    return this.ahead.bytes + (this.returned?.block.length ?? 0);
  }

  /** For q3's head. If it is unread, wait for `ahead.demand()`. */
  find(run: Run): Found {
    const block = run.block as Block;
    if (this.cursor?.block !== block) {
      const { cached } = block;
      if (cached?.load.foundEnd === undefined) return "unread";
      if (block.offset + block.length > cached.load.foundEnd) return "damaged";
      this.cursor = RecordCursor.check(block, cached.slab, cached.start);
      if (this.cursor === undefined) return "damaged";
    }
    return this.cursor.seek(run.id) ? this.cursor : "damaged";
  }

  /** If it is unread, wait for `readReturned`. */
  findReturned(message: Held): Found {
    const { returned } = this;
    if (returned === undefined || returned.block !== message.block) return "unread";
    return returned.found instanceof RecordCursor && !returned.found.seek(message.id) ? "damaged" : returned.found;
  }

  async readReturned(message: Held): Promise<void> {
    const block = message.block as Block;
    const bytes = Buffer.allocUnsafeSlow(block.length);
    this.ahead.credit--;
    const whole = (await block.file.read([bytes], block.offset)) === bytes.length;
    this.returned = { block, found: (whole && RecordCursor.check(block, bytes, 0)) || "damaged" };
  }

  /** After a fetch: keeps only what later ones will need and the budget has room for. */
  settle(anyReturned: boolean): void {
    const head = this.q3.head();
    if (!anyReturned || this.returned?.found === "damaged") this.returned = undefined;
    if (head === undefined) this.ahead.dropAll();
    else this.ahead.advance(head.id);
    if (this.bytes > this.ahead.budgetBytes) this.returned = undefined;
    if (this.bytes > this.ahead.budgetBytes) this.ahead.dropAll();
    if (this.cursor?.block?.cached === undefined) this.cursor = undefined;
  }

  dropAll(): void {
    this.ahead.dropAll();
    this.cursor = undefined;
    this.returned = undefined;
  }
}
