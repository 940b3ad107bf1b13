import { join } from "node:path";
import type { Directory } from "../files/directory.js";
import type { DiskFile } from "../files/disk.js";
import { readFully, withFile, writeFully } from "../files/transfer.js";
import { SET_ASIDE_NAME } from "./listing.js";

const COPY_BYTES = 2 ** 20;

/** Durably puts a report and whole copies of files in `set-aside/`, which an open never touches. */
export async function setAside(
  { disk, path }: Directory,
  names: readonly string[],
  report: { readonly name: string; readonly text: string },
): Promise<void> {
  const folder = join(path, SET_ASIDE_NAME);
  const put = async (name: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> => {
    // Renamed once complete, so that a crash cannot leave a partial copy under the final name.
    const unfinished = join(folder, "unfinished");
    await withFile(disk.open(unfinished, { mode: "create" }), async (file) => {
      let bytes = 0;
      for await (const chunk of chunks) bytes += await writeFully(file, [chunk], bytes);
      await file.sync();
    });
    await disk.rename(unfinished, join(folder, name));
    await disk.syncDirectory(folder);
  };
  await disk.makeDirectory(folder);
  for (const name of names)
    await withFile(disk.open(join(path, name), { mode: "read" }), (file) => put(name, chunksOf(file)));
  await put(report.name, [Buffer.from(report.text)]);
}

async function* chunksOf(file: DiskFile): AsyncIterable<Uint8Array> {
  const size = await file.size();
  for (let offset = 0; offset < size; offset += COPY_BYTES) {
    const chunk = Buffer.allocUnsafe(Math.min(COPY_BYTES, size - offset));
    yield chunk.subarray(0, await readFully(file, [chunk], offset));
  }
}
