/** Durable writes that skip the page cache, which on a quick disk costs more than the disk does. */
import * as fs from "node:fs";
import { promisify } from "node:util";
import { ignore } from "../errors.js";
import { PAGE_BYTES } from "./disk.js";

// The types of Node leave it to the DOM's.
declare const WebAssembly: { Memory: new (pages: { initial: number }) => { buffer: ArrayBuffer } };

const { O_RDWR, O_DSYNC, O_DIRECT } = fs.constants;
const WASM_PAGE_BYTES = 64 * 2 ** 10;
export const MOST_SMALL_WRITE_BYTES: number = 384 * 2 ** 10;
const SMALL_STAGE_BYTES = MOST_SMALL_WRITE_BYTES + WASM_PAGE_BYTES;
const LARGE_STAGE_BYTES = 4 * 2 ** 20 + WASM_PAGE_BYTES;
const write = promisify(fs.write);

/** Memory that starts on a page, as a direct write needs. WebAssembly's is the only such kind that Node gives. */
class Stages {
  private readonly memory = new WebAssembly.Memory({
    initial: (SMALL_STAGE_BYTES + LARGE_STAGE_BYTES) / WASM_PAGE_BYTES,
  });
  readonly small = Buffer.from(this.memory.buffer, 0, SMALL_STAGE_BYTES);
  readonly large = Buffer.from(this.memory.buffer, SMALL_STAGE_BYTES);
  isLargeInUse = false;
}

/** One for the process, and only while some file is open for direct writes. */
let shared: WeakRef<Stages> | undefined;

/** A second descriptor of a file that has no other writer. Each write must end on a page. */
export class DirectWriter {
  /** The last page that was written, in which the next write usually starts. */
  private readonly edge = Buffer.allocUnsafeSlow(PAGE_BYTES);
  private edgePosition: number | undefined;

  private constructor(
    private readonly fd: number,
    private readonly stages: Stages,
  ) {}

  /** Gives `undefined` if the system refuses, or if the path no longer leads to the file of `usualFd`. */
  static open(path: string, usualFd: number): DirectWriter | undefined {
    let fd: number | undefined;
    try {
      const stages = shared?.deref() ?? new Stages();
      shared = new WeakRef(stages);
      fd = fs.openSync(path, O_RDWR | O_DSYNC | O_DIRECT);
      // Some mounts take the flag, and then refuse this alignment.
      fs.readSync(fd, stages.small, 0, PAGE_BYTES, 0);
      const [direct, usual] = [fs.fstatSync(fd), fs.fstatSync(usualFd)];
      if (direct.dev === usual.dev && direct.ino === usual.ino) return new DirectWriter(fd, stages);
    } catch {
      // The usual descriptor does the same, a little more slowly.
    }
    if (fd !== undefined) fs.close(fd, ignore);
    return undefined;
  }

  get takesLarge(): boolean {
    return !this.stages.isLargeInUse;
  }

  /** On the calling thread. Gives the bytes of `buffers` that were written, which may be none. */
  writeSmall(buffers: readonly Uint8Array[], position: number): number {
    const { small } = this.stages;
    const lead = position % PAGE_BYTES;
    const staged = this.stage(small, buffers, position);
    return this.finish(small, position, fs.writeSync(this.fd, small, 0, staged, position - lead));
  }

  /** Gives the bytes of `buffers` that were written, which may be none. */
  async writeLarge(buffers: readonly Uint8Array[], position: number): Promise<number> {
    const { stages } = this;
    const staged = this.stage(stages.large, buffers, position);
    stages.isLargeInUse = true;
    try {
      const { bytesWritten } = await write(this.fd, stages.large, 0, staged, position - (position % PAGE_BYTES));
      return this.finish(stages.large, position, bytesWritten);
    } finally {
      stages.isLargeInUse = false;
    }
  }

  /** For when the file is changed by other means. */
  forgetEdge(): void {
    this.edgePosition = undefined;
  }

  close(): Promise<void> {
    return promisify(fs.close)(this.fd);
  }

  /** Copies what the first page already holds before `position`, and then as much of `buffers` as fits. */
  private stage(stage: Buffer, buffers: readonly Uint8Array[], position: number): number {
    let filled = position % PAGE_BYTES;
    const page = position - filled;
    if (page === this.edgePosition) stage.set(this.edge);
    else if (filled > 0) stage.fill(0, fs.readSync(this.fd, stage, 0, PAGE_BYTES, page), PAGE_BYTES);
    this.forgetEdge();
    for (const buffer of buffers) {
      const room = stage.length - filled;
      stage.set(buffer.length <= room ? buffer : buffer.subarray(0, room), filled);
      filled += Math.min(buffer.length, room);
    }
    return filled;
  }

  private finish(stage: Buffer, position: number, written: number): number {
    const lead = position % PAGE_BYTES;
    if (written > 0 && written % PAGE_BYTES === 0) {
      stage.copy(this.edge, 0, written - PAGE_BYTES, written);
      this.edgePosition = position - lead + written - PAGE_BYTES;
    }
    return Math.max(written - lead, 0);
  }
}
