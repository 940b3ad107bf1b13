import { Writable } from "node:stream";
import type { Body } from "../types.js";

const MOST_UNCONFIRMED_MESSAGES = 4096;
const MOST_UNCONFIRMED_BYTES = 4 * 2 ** 20;

/** In object mode, Node pays no heed to a stream's default encoding. */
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
    // In byte mode, an empty chunk would be no message at all.
    objectMode: true,
    write(body: Body, encoding, callback): void {
      let confirmed: Promise<number>;
      try {
        confirmed = publish(typeof body === "string" ? Buffer.from(body, encoding ?? stream.encoding) : body);
      } catch (error) {
        // At once, so that no later chunk is published past the gap.
        callback(error as Error);
        return;
      }
      const size = body.length;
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
          // Node answers the writes behind it only once the one in progress has ended.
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
