import { join } from "node:path";
import { ignore } from "../errors.js";
import type { Directory } from "../files/directory.js";
import type { Disk, DiskFile } from "../files/disk.js";
import { readFully, withFile, writeFully } from "../files/transfer.js";

export const SET_ASIDE_NAME = "set-aside";

const COPY_BYTES = 2 ** 20;
// A copy is renamed once complete, so that a crash cannot leave a partial one under the final name.
const UNFINISHED_NAME = "unfinished";

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** One repair's additions to `set-aside/`, which an open never touches. */
export class SetAside {
  private readonly disk: Disk;
  private readonly folder: string;
  private readonly added = new Set<string>();

  constructor(private readonly directory: Directory) {
    this.disk = directory.disk;
    this.folder = join(directory.path, SET_ASIDE_NAME);
  }

  /** Durably adds whole copies of the queue's files `names`, and a report. */
  async add(names: readonly string[], report: { readonly name: string; readonly text: string }): Promise<void> {
    const { directory, disk, folder } = this;
    await disk.makeDirectory(folder);
    const earlier = new Set(await disk.list(folder));
    this.added.add(UNFINISHED_NAME);
    const ensure = async (name: string, chunks: () => Chunks): Promise<void> => {
      // What a killed repair had finished is kept, since writing it again would take its room twice.
      const isThere = earlier.has(name) && (await this.holds(name, chunks()).catch(() => false));
      if (!isThere) await this.put(name, chunks(), earlier);
      await disk.syncDirectory(folder);
    };
    for (const name of names) {
      await withFile(disk.open(directory.pathOf(name), { mode: "read" }), (file) => ensure(name, () => chunksOf(file)));
    }
    await ensure(report.name, () => [Buffer.from(report.text)]);
  }

  /** For a repair that committed nothing, so that the originals are still in place. Keeps what earlier ones added. */
  async takeBack(): Promise<void> {
    for (const name of this.added) await this.disk.remove(join(this.folder, name)).catch(ignore);
  }

  private holds(name: string, chunks: Chunks): Promise<boolean> {
    return withFile(this.disk.open(join(this.folder, name), { mode: "read" }), async (file) => {
      let bytes = 0;
      for await (const chunk of chunks) {
        const found = Buffer.allocUnsafe(chunk.length);
        if (!found.subarray(0, await readFully(file, [found], bytes)).equals(chunk)) return false;
        bytes += chunk.length;
      }
      return bytes === (await file.size());
    });
  }

  private async put(name: string, chunks: Chunks, earlier: ReadonlySet<string>): Promise<void> {
    const { disk, folder } = this;
    const unfinished = join(folder, UNFINISHED_NAME);
    await withFile(disk.open(unfinished, { mode: "create" }), async (file) => {
      let bytes = 0;
      for await (const chunk of chunks) bytes += await writeFully(file, [chunk], bytes);
      await file.sync();
    });
    // An earlier copy may hold messages that the original has lost since.
    if (earlier.has(name)) {
      await disk.rename(join(folder, name), join(folder, numbered(name, earlier)));
      await disk.syncDirectory(folder);
    }
    this.added.add(name);
    await disk.rename(unfinished, join(folder, name));
  }
}

/** The first of `name.1`, `name.2` and so on that is not taken. */
function numbered(name: string, taken: ReadonlySet<string>): string {
  let number = 1;
  while (taken.has(`${name}.${number}`)) number++;
  return `${name}.${number}`;
}

async function* chunksOf(file: DiskFile): AsyncIterable<Uint8Array> {
  const size = await file.size();
  for (let offset = 0; offset < size; offset += COPY_BYTES) {
    const chunk = Buffer.allocUnsafe(Math.min(COPY_BYTES, size - offset));
    yield chunk.subarray(0, await readFully(file, [chunk], offset));
  }
}
