import type { Chunk, ChunkPool } from "../../files/chunks.js";
import type { Held } from "../../lanes/held.js";
import { Run } from "../blocks/run.js";
import type { Settings } from "../../queue/settings.js";
import { eachRecord } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter } from "../blocks/block-writer.js";
import type { Directory } from "../../files/directory.js";
import { WriteBehind } from "../../files/write-behind.js";

/** Bodies from each source die in an order of their own. Apart, their files empty as a whole. */
type Source = "q1" | "q4" | "held";

/** The bodies of transient messages that were paged out. */
export class Spill {
  readonly files: BlockFile[] = [];
  readonly fileBytes: number;
  readonly output: WriteBehind;
  private readonly writers: Record<Source, BlockWriter>;

  constructor(directory: Directory, pool: ChunkPool, settings: Settings, onDirty: () => void) {
    this.fileBytes = settings.segmentBytes / 4;
    this.output = new WriteBehind({ dirty: onDirty, stall: (error) => directory.health.report(error) });
    const writer = (): BlockWriter =>
      new BlockWriter({
        arena: pool.arena(),
        fileBytes: this.fileBytes,
        pageEntries: settings.pageEntries,
        newFile: () => {
          const file = new BlockFile(directory, directory.newName("spill"));
          this.files.push(file);
          return file;
        },
        began: onDirty,
        sealed: (block, { length }) => this.output.staged(block.file, length),
      });
    this.writers = { q1: writer(), q4: writer(), held: writer() };
  }

  get openBytes(): number {
    const { q1, q4, held } = this.writers;
    return q1.openBytes + q4.openBytes + held.openBytes;
  }

  /** Gives the betas that stand for these alphas. */
  writeRun(source: "q1" | "q4", alphas: Run): Run[] {
    const writer = this.writers[source];
    const betas: Run[] = [];
    eachRecord((alphas.chunk as Chunk).bytes, alphas.start, alphas.id, alphas.count, (id, body) => {
      const block = writer.append(id, body);
      const last = betas.at(-1);
      if (last?.block === block) last.count++;
      else betas.push(new Run(id, 1, body.length, false, false, block));
    });
    this.output.nudge();
    return betas;
  }

  writeHeld(message: Held): void {
    if (message.block !== undefined) return;
    message.moveTo(this.writers.held.append(message.id, message.copyBody()));
    this.output.nudge();
  }

  drain(): Promise<void> {
    for (const writer of Object.values(this.writers)) writer.seal();
    return this.output.drain();
  }
}
