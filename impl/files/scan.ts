import { contentIsIntact, HEADER_BYTES, type Header, readHeader, searchHeader } from "../format/frame.js";

const WINDOW_BYTES = 256 * 2 ** 10;
const SKIPPED_FRAME_BYTES = 32 * 2 ** 10;

export interface FrameSource {
  readonly name: { readonly salt: number };
  read(buffers: readonly Uint8Array[], offset: number): Promise<number>;
}

export interface Walk {
  readonly from: number;
  readonly to: number;
  /** Whether to read and check each frame's content. */
  readonly content?: boolean;
  /** `frame` is given if the content was asked for and is intact; it is only valid during the call. False stops the walk. */
  visit(header: Header, frame: Buffer | undefined): boolean;
  /** Awaited between reads, so that the visitor's output can keep up. */
  pause?(): Promise<void>;
}

/** Visits consecutive frames. Gives the offset of the first that is invalid or that `visit` refuses, or of the end. */
export async function walkFrames(source: FrameSource, { from, to, content, visit, pause }: Walk): Promise<number> {
  let offset = from;
  let window = Buffer.alloc(0);
  let wanted = WINDOW_BYTES;
  while (offset + HEADER_BYTES <= to) {
    wanted = Math.min(wanted, to - offset);
    if (window.length < wanted) window = Buffer.allocUnsafeSlow(wanted);
    const start = offset;
    const found = await source.read([window.subarray(0, wanted)], start);
    if (found < HEADER_BYTES) return offset;
    const endsEarly = found < wanted;
    while (offset - start + HEADER_BYTES <= found) {
      const at = offset - start;
      const header = readHeader(window, at, source.name.salt, offset);
      if (header === undefined || offset + header.length > to) return offset;
      const whole = at + header.length <= found;
      if (content && !whole && !endsEarly) {
        wanted = Math.max(WINDOW_BYTES, header.length);
        break;
      }
      const intact = content && whole && contentIsIntact(window, at, header);
      if (!visit(header, intact ? window.subarray(at, at + header.length) : undefined)) return offset;
      offset += header.length;
      wanted = !content && header.length >= SKIPPED_FRAME_BYTES ? HEADER_BYTES : WINDOW_BYTES;
    }
    await pause?.();
  }
  return offset;
}

/** Calls `search` on successive windows of a file until it finds something. The windows overlap by `soughtBytes`. */
export async function searchFile<T>(
  source: Pick<FrameSource, "read">,
  { from, to }: Pick<Walk, "from" | "to">,
  soughtBytes: number,
  search: (window: Buffer, offset: number) => T | undefined,
): Promise<T | undefined> {
  const window = Buffer.allocUnsafeSlow(Math.max(0, Math.min(WINDOW_BYTES, to - from)));
  for (let offset = from; offset + soughtBytes <= to; offset += WINDOW_BYTES - soughtBytes) {
    const result = search(window.subarray(0, await source.read([window.subarray(0, to - offset)], offset)), offset);
    if (result !== undefined) return result;
  }
  return undefined;
}

/** Searches every offset from `from` on for a header that `accepts` takes. For when damage stops `walkFrames`. */
export function findHeader(
  source: FrameSource,
  from: number,
  to: number,
  accepts: (header: Header) => boolean,
): Promise<Header | undefined> {
  return searchFile(source, { from, to }, HEADER_BYTES, (window, offset) =>
    searchHeader(window, 0, offset, source.name.salt, accepts),
  );
}

/** Whether a proof follows `offset`. If so, a bad frame there is damage and not a torn write. */
export async function isProvenAfter(source: FrameSource, offset: number, to: number): Promise<boolean> {
  return (await findHeader(source, offset + 1, to, (header) => header.proof)) !== undefined;
}
