import { readFile, stat } from "node:fs/promises";
import { UsageError } from "./exit.js";

/** A user's UTF-8 file. Anything that stops it being read is a `UsageError` that names it. */
export async function readTextFile(file: string, mostBytes: number): Promise<string> {
  try {
    if ((await stat(file)).size > mostBytes) throw new Error(`it may hold at most ${mostBytes} bytes`);
    // The decoder drops a byte order mark, and refuses UTF-16.
    return new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file));
  } catch (error) {
    throw new UsageError(`${file}: cannot be read as UTF-8 text: ${(error as Error).message}`);
  }
}
