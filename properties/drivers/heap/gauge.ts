import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

let collect: (() => void) | undefined;

export function collectGarbage(): void {
  setFlagsFromString("--expose-gc");
  collect ??= runInNewContext("gc") as () => void;
  collect();
}

/** Heap and buffers in use. It collects only until the answer is at most `enough`, since collecting is slow. */
export function heldBytes(enough = 0): number {
  // Buffers are freed in the background after a collection; the next one waits for that.
  for (let collections = 0; ; collections++) {
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    if (collections === 2 || heapUsed + arrayBuffers <= enough) return heapUsed + arrayBuffers;
    collectGarbage();
  }
}

/** As `heldBytes`, but retries while over `enough`: the runtime can keep garbage for a moment, whereas a leak stays. */
export async function lastingBytes(enough: number): Promise<number> {
  let bytes = heldBytes(enough);
  for (let pauseMs = 5; bytes > enough && pauseMs < 200; pauseMs *= 3) {
    await sleep(pauseMs);
    bytes = heldBytes(enough);
  }
  return bytes;
}
