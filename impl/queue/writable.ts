import { Writable } from "node:stream";
import type { Body } from "../types.js";

const MOST_UNCONFIRMED_MESSAGES = 4096;
const MOST_UNCONFIRMED_BYTES = 4 * 2 ** 20;

/** Remembers the default encoding, which Node ignores in object mode. */
class BodyStream extends Writable {
  encoding: BufferEncoding = "utf8";

  override setDefaultEncoding(encoding: BufferEncoding): this {
    super.setDefaultEncoding(encoding);
    this.encoding = encoding;
    return this;
  }
}

/**
 * Each chunk written is one message. Writes run ahead of their confirms, so that they share syncs, up to
 * a bound in both messages and bytes. The stream finishes when all are confirmed.
 */
export function writableOf(publish: (body: Body) => Promise<number>): Writable {
  let messages = 0;
  let bytes = 0;
  let paused: { readonly until: () => boolean; readonly resume: (error?: Error) => void } | undefined;
  const hasRoom = (): boolean => messages < MOST_UNCONFIRMED_MESSAGES && bytes < MOST_UNCONFIRMED_BYTES;
  const waitUntil = (until: () => boolean, resume: () => void): void => {
    paused = undefined;
    if (until()) resume();
    else paused = { until, resume };
  };
  const stream: BodyStream = new BodyStream({
    // In byte mode, an empty chunk would be dropped and not published.
    objectMode: true,
    write(body: Body, encoding, callback): void {
      let confirmed: Promise<number>;
      let size: number;
      try {
        const stored = typeof body === "string" ? Buffer.from(body, encoding ?? stream.encoding) : body;
        confirmed = publish(stored);
        size = stored.length;
      } catch (error) {
        // Fail synchronously, so that no later chunk is published after the missing one.
        callback(error as Error);
        return;
      }
      messages++;
      bytes += size;
      confirmed.then(
        () => {
          messages--;
          bytes -= size;
          if (paused !== undefined) waitUntil(paused.until, paused.resume);
        },
        (error) => {
          stream.destroy(error);
          // End the write in progress, or Node would never call back the writes queued behind it.
          paused?.resume(error);
          paused = undefined;
        },
      );
      waitUntil(hasRoom, callback);
    },
    final: (callback) => waitUntil(() => messages === 0, callback),
  });
  return stream;
}
