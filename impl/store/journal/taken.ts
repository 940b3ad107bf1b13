import { recordBytes } from "../../format/records.js";
import type { Block } from "../blocks/block.js";

/** A message that has left the five lanes, and keeps its place on disk until it is gone. */
export abstract class Taken {
  state: "unacked" | "returned" | "gone" = "unacked";
  block: Block | undefined = undefined;

  constructor(
    readonly id: number,
    readonly size: number,
    readonly persistent: boolean,
    block: Block | undefined,
  ) {
    this.moveTo(block);
  }

  abstract get isInRam(): boolean;

  /** Keeps each file's count of the bytes that are still needed in it. */
  moveTo(block: Block | undefined): void {
    if (this.block !== undefined) this.block.file.heldBytes -= recordBytes(this.size);
    if (block !== undefined) block.file.heldBytes += recordBytes(this.size);
    this.block = block;
  }
}
