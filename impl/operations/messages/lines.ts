import { isUtf8 } from "node:buffer";
import { QueueError, type QueueErrorCode } from "../../errors.js";
import { toBytes } from "../../queue/arguments.js";
import type { Body } from "../../types.js";
import { printable } from "./printable.js";

/** Room for the largest body in base64, and well within what a string can hold. */
const MOST_LINE_BYTES = 192 * 2 ** 20;
const SLICE_BYTES = 256 * 2 ** 10;
const LINE_FEED = 10;

export type Input = AsyncIterable<Body> | Iterable<Body>;

export function badLine(number: number, problem: string, code: QueueErrorCode = "BAD_ARGUMENT"): QueueError {
  return new QueueError(code, `Line ${number}: ${printable(problem)} Nothing was imported.`);
}

/** Gives the lines of UTF-8 text, some at a time. */
export async function* linesOf(input: Input): AsyncGenerator<string[]> {
  let count = 0;
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  const takeHeld = (): string[] => {
    const bytes = Buffer.concat(held);
    if (!isUtf8(bytes)) {
      const lines = bytes.toString("latin1").split("\n");
      const at = lines.findIndex((line) => !isUtf8(Buffer.from(line, "latin1")));
      throw badLine(count + at + 1, "It is not UTF-8. Save the file as UTF-8, and put other bytes in bodyBase64.");
    }
    const lines = bytes.toString().split("\n");
    count += lines.length;
    held = [];
    heldBytes = 0;
    return lines;
  };
  for await (const slice of slicesOf(input)) {
    const end = slice.lastIndexOf(LINE_FEED);
    if (heldBytes + (end === -1 ? slice.length : slice.indexOf(LINE_FEED)) > MOST_LINE_BYTES) {
      throw badLine(count + 1, `It is over the limit of ${MOST_LINE_BYTES} bytes for a line.`, "TOO_LARGE");
    }
    if (end !== -1) {
      held.push(slice.subarray(0, end));
      yield takeHeld();
    }
    // A copy, since the input may use its buffer again.
    held.push(Buffer.from(slice.subarray(end + 1)));
    heldBytes += slice.length - end - 1;
  }
  yield takeHeld();
}

async function* slicesOf(input: Input): AsyncGenerator<Uint8Array> {
  try {
    for await (const chunk of typeof input === "string" || input instanceof Uint8Array ? [input] : input) {
      const bytes = toBytes(chunk);
      for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES);
    }
  } catch (cause) {
    const code = cause instanceof QueueError ? cause.code : "BAD_ARGUMENT";
    throw new QueueError(code, `The input cannot be read (${cause}). Nothing was imported.`, { cause });
  }
}
