import type { Chunk, ChunkPool } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import { WriteBehind } from "../../files/write-behind.js";
import { eachRecord } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { Block } from "../blocks/block.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter } from "../blocks/block-writer.js";
import { Run } from "../blocks/run.js";
import { Shelf } from "../blocks/shelf.js";
import type { Layout } from "../layout.js";

/** Each source's bodies are consumed in a different order, so each gets its own files, which then empty as a whole. */
type Source = "q1" | "q4" | "held";

/** The bodies of transient messages that were paged out. They are only staged here, until `output` writes them. */
export class Spill {
  readonly shelf: Shelf;
  readonly output: WriteBehind;
  private readonly writers: Record<Source, BlockWriter>;

  constructor(directory: Directory, pool: ChunkPool, { segmentBytes, pageEntries }: Layout) {
    this.shelf = new Shelf(segmentBytes / 4, false);
    this.output = new WriteBehind((error) => directory.failures.report(error));
    const writer = (): BlockWriter =>
      new BlockWriter({
        arena: pool.arena(),
        fileBytes: this.shelf.fileBytes,
        pageEntries,
        newFile: () => {
          const file = new BlockFile(directory, directory.newName("spill"));
          this.shelf.add(file);
          return file;
        },
        sealed: (block) => this.output.staged(block.file, block.length),
      });
    this.writers = { q1: writer(), q4: writer(), held: writer() };
  }

  get openBytes(): number {
    const { q1, q4, held } = this.writers;
    return q1.openBytes + q4.openBytes + held.openBytes;
  }

  /** Gives the betas that stand for these alphas. */
  addRun(source: "q1" | "q4", alphas: Run): Run[] {
    const writer = this.writers[source];
    const betas: Run[] = [];
    eachRecord(
      (alphas.chunk as Chunk).bytes,
      alphas.start,
      alphas.id,
      alphas.count,
      alphas.stamp,
      (id, body, stamp) => {
        const block = writer.append(id, body, stamp);
        const last = betas.at(-1);
        if (last?.block === block) last.count++;
        else betas.push(new Run(id, 1, body.length, stamp, false, false, block));
      },
    );
    return betas;
  }

  addHeld(id: number, body: Uint8Array, stamp: Stamp): Block {
    return this.writers.held.append(id, body, stamp);
  }

  drain(): Promise<void> {
    for (const writer of Object.values(this.writers)) writer.seal();
    return this.output.drain();
  }
}
