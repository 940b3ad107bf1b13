import type { ChunkPool } from "../../files/chunks.js";
import type { Block, Cached } from "../blocks/block.js";
import type { Run } from "../blocks/run.js";
import type { RunList } from "../blocks/run-list.js";
import type { Held } from "../journal/held.js";
import { HeldReader } from "./held-reader.js";
import { type PageAhead, ReadAhead } from "./read-ahead.js";
import { type Found, RecordCursor } from "./record-cursor.js";

/** Reads bodies from disk, and verifies their checksums. */
export class Reader {
  readonly ahead: ReadAhead;
  private readonly held = new HeldReader();
  private cursor: RecordCursor | undefined;
  /** What `cursor` is over. Its memory is reused once the block is no longer cached there. */
  private checked: Cached | undefined;

  constructor(
    private readonly q3: RunList,
    delta: PageAhead,
    pool: ChunkPool,
  ) {
    this.ahead = new ReadAhead(q3, delta, pool);
  }

  get bytes(): number {
    return this.ahead.bytes + this.held.bytes;
  }

  /** Finds the first body of q3's head run. On "unread", await `ahead.demand()` and ask again. */
  find(run: Run): Found {
    const block = run.block as Block;
    const { cached } = block;
    if (cached?.load.foundEnd === undefined) return "unread";
    if (this.cursor === undefined || this.checked !== cached) {
      if (block.offset + block.length > cached.load.foundEnd) return "damaged";
      this.cursor = RecordCursor.check(block, run.stamp, cached.bytes, cached.start, cached.isOwn);
      this.checked = cached;
      if (this.cursor === undefined) return "damaged";
    }
    return this.cursor.seek(run.id) ? this.cursor : "damaged";
  }

  /** On "unread", await `readHeld` and ask again. */
  findHeld(message: Held): Found {
    return this.held.find(message);
  }

  /** `hasOthers` says whether more held messages are about to be read. */
  readHeld(message: Held, hasOthers: boolean): Promise<void> {
    const { ahead } = this;
    ahead.credit--;
    if (hasOthers && ahead.bytes > ahead.budgetBytes / 2) ahead.dropAll();
    return this.held.read(message.block as Block, hasOthers ? ahead.budgetBytes : 0);
  }

  /** After a fetch: keeps only what later ones will need and the budget has room for. */
  settle(anyReturned: boolean): void {
    const head = this.q3.head();
    if (!anyReturned) this.held.drop();
    if (head === undefined) this.ahead.dropAll();
    else if (this.held.bytes === 0) this.ahead.advance(head.id);
    if (this.bytes > this.ahead.budgetBytes) this.held.drop();
    if (this.bytes > this.ahead.budgetBytes) this.ahead.dropAll();
    if (this.cursor?.block?.cached === undefined) this.cursor = this.checked = undefined;
  }

  dropAll(): void {
    this.ahead.dropAll();
    this.held.drop();
    this.cursor = this.checked = undefined;
  }
}
