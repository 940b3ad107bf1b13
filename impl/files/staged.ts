import { bisect } from "../format/bisect.js";
import type { Chunk } from "./chunks.js";

export interface Piece {
  readonly chunk: Chunk;
  start: number;
  end: number;
  /** The offset in the file just after the piece. */
  endOffset: number;
}

/** The unwritten bytes at the end of a file, held as references into chunks and not as copies. */
export class Staged {
  private readonly pieces: Piece[] = [];

  get first(): Piece | undefined {
    return this.pieces[0];
  }

  get buffers(): Uint8Array[] {
    return this.pieces.map(({ chunk, start, end }) => chunk.view(start, end));
  }

  add(chunk: Chunk, start: number, end: number, endOffset: number): void {
    const last = this.pieces.at(-1);
    if (last?.chunk === chunk && last.end === start) {
      last.end = end;
      last.endOffset = endOffset;
    } else {
      chunk.retain();
      this.pieces.push({ chunk, start, end, endOffset });
    }
  }

  dropBefore(offset: number): void {
    let done = 0;
    for (const piece of this.pieces) {
      if (piece.endOffset > offset) {
        piece.start = piece.end - (piece.endOffset - offset);
        break;
      }
      piece.chunk.release();
      done++;
    }
    this.pieces.splice(0, done);
  }

  /** Fills `buffers` from `offset` on, as far as it can. Gives the bytes copied. */
  copyTo(buffers: readonly Uint8Array[], offset: number): number {
    const { pieces } = this;
    let at = offset;
    let index = bisect(0, pieces.length, (place) => (pieces[place] as Piece).endOffset <= offset);
    for (const buffer of buffers) {
      for (let filled = 0; filled < buffer.length; ) {
        const piece = pieces[index];
        if (piece === undefined) return at - offset;
        const bytes = piece.chunk.bytes.copy(buffer, filled, piece.end - (piece.endOffset - at), piece.end);
        filled += bytes;
        at += bytes;
        if (at === piece.endOffset) index++;
      }
    }
    return at - offset;
  }
}
