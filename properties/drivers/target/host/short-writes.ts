import { fstatSync } from "node:fs";

type Native = (descriptor: number, data: never, ...rest: never[]) => unknown;

let toPass: number | undefined;

/** The next write of two bytes or more to a file, once `after` have passed, writes only half. */
export function shortenWrite(after: number | undefined): void {
  toPass = after;
}

function isDue(descriptor: number, bytes: number): boolean {
  if (toPass === undefined || bytes < 2 || !fstatSync(descriptor).isFile() || toPass-- > 0) return false;
  toPass = undefined;
  return true;
}

/** strace can fail a write, but cannot make a short one. All of Node's ways to write end in these three functions. */
export function watchWrites(): void {
  const natives = (process as unknown as { binding(name: string): Record<string, Native> }).binding("fs");
  function wrap(name: string, halve: (descriptor: number, ...args: never[]) => unknown[] | false): void {
    natives[name] = new Proxy(natives[name] as Native, {
      apply: (original, self, [descriptor, ...args]) =>
        Reflect.apply(original, self, [descriptor, ...(halve(descriptor, ...(args as never[])) || args)]),
    });
  }
  wrap("writeBuffer", (descriptor, data: Uint8Array, offset: number, length: number, ...rest) => {
    return isDue(descriptor, length) && [data, offset, length >> 1, ...rest];
  });
  wrap("writeBuffers", (descriptor, parts: Uint8Array[], ...rest) => {
    const all = toPass === undefined ? Buffer.alloc(0) : Buffer.concat(parts.map(asBytes));
    return isDue(descriptor, all.length) && [[keep(all.subarray(0, all.length >> 1))], ...rest];
  });
  wrap("writeString", (descriptor, text: string, ...rest) => {
    return isDue(descriptor, text.length) && [text.slice(0, text.length >> 1), ...rest];
  });
}

const asBytes = ({ buffer, byteOffset, byteLength }: Uint8Array) => new Uint8Array(buffer, byteOffset, byteLength);
/** Node keeps the caller's buffers alive during a write, but not their stand-in. */
const kept: Buffer[] = [];

function keep(bytes: Buffer): Buffer {
  kept[0] = bytes;
  return bytes;
}
