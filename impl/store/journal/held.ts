import { assume } from "../../errors.js";
import type { Chunk } from "../../files/chunks.js";
import type { Mark } from "../../format/change.js";
import { recordBytes } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { Block } from "../blocks/block.js";

/** A `returned` message is ready: it was requeued or revived, or has fallen due. */
export type HeldState = "unacked" | "returned" | "delayed" | "buried" | "gone";

/** A message that is outside the five lanes, and keeps its place on disk until it is gone. */
export class Held implements Mark {
  state: HeldState = "unacked";
  block: Block | undefined = undefined;
  attempts = 0;
  /** 0 unless it is delayed. */
  dueAt = 0;
  reason: string | undefined = undefined;
  /** The queue's own copy, since a consumer may overwrite the one it was given. In a chunk, it begins at `start`. */
  body: string | Buffer | Chunk | undefined = undefined;
  start = 0;

  constructor(
    readonly id: number,
    /** As it is stored, with its envelope. */
    readonly size: number,
    readonly stamp: Stamp,
    readonly persistent: boolean,
    readonly indexed: boolean,
    block: Block | undefined,
  ) {
    this.moveTo(block);
  }

  get isInRam(): boolean {
    return this.body !== undefined;
  }

  /** Whether the next open could find it. False for a persistent message whose publish was withdrawn. */
  get isStored(): boolean {
    return this.block !== undefined && this.block.file.name.kind !== "spill";
  }

  /** Sets the block, and keeps `heldBytes` right in the old file and the new. */
  moveTo(block: Block | undefined): void {
    if (this.block !== undefined) this.block.file.heldBytes -= recordBytes(this.size);
    if (block !== undefined) block.file.heldBytes += recordBytes(this.size);
    assume((this.block?.file.heldBytes ?? 0) >= 0, "a file counts each message that is held in it");
    this.block = block;
  }
}
