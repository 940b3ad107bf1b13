/**
 * A machine with one disk, whose every choice comes from a seed.
 *
 * It models: reads that see unsynced data; a power loss that each unsynced sector, length and directory change
 * survives or not on its own; zeros, garbage or a deleted file's data where a length outlives its content; a kill,
 * which keeps the cache; calls in flight that finish in any order, or in part at a crash; and the faults in faults.ts.
 *
 * It omits: a sector torn within itself, a write that harms its neighbours or lands in the wrong place, a sync that
 * succeeds without reaching the medium, permissions, links, and moving or deleting a directory.
 */
import { dirname } from "node:path/posix";
import { Draw } from "./draw.js";
import type { Fault, Operation } from "./faults.js";
import { type FileFate, fileFates } from "./file-fates.js";
import { Kernel } from "./kernel.js";
import { SimulatedProcess } from "./process.js";
import { Scheduler } from "./scheduler.js";
import type { Survival } from "./survival.js";
import { Volume } from "./volume.js";

export interface MachineOptions {
  /** For `Disk.random`. Default 0. */
  readonly seed?: number | undefined;
  /** Operations and callbacks within one wait, past which the wait is a `Hang`. Default 500,000. */
  readonly taskLimit?: number | undefined;
}

export interface Crash {
  readonly by: "power" | "kill";
  readonly seed: number;
  readonly survival?: Survival | undefined;
}

export class SimulatedMachine {
  private readonly kernel: Kernel;
  private processes: SimulatedProcess[] = [];

  constructor(
    private readonly options: MachineOptions = {},
    private readonly volume: Volume = new Volume(),
  ) {
    this.kernel = new Kernel(volume, new Scheduler(options.taskLimit ?? 500_000), options.seed ?? 0);
  }

  /** A new process. Its calls finish by themselves; its timers fire only as virtual time passes. */
  spawn(): SimulatedProcess {
    const process = new SimulatedProcess(this.kernel);
    this.processes.push(process);
    return process;
  }

  /** Ends every process. */
  crash(crash: Crash): void {
    this.leaveAfter(crash, this.volume);
    for (const process of this.processes) process.vanish();
    this.processes = [];
  }

  /**
   * A second machine, as this one would be after `crash`. This one runs on undisturbed. Of the faults, only a full disk
   * is copied.
   */
  image(crash: Crash): SimulatedMachine {
    const volume = this.volume.clone();
    this.leaveAfter(crash, volume);
    // Another seed, or the new machine would repeat the random numbers that this one has given out.
    const image = new SimulatedMachine({ ...this.options, seed: (this.options.seed ?? 0) + 2 ** 32 }, volume);
    image.wallMs = this.wallMs;
    return image;
  }

  /** What `crash` would make of each file. */
  foresee(crash: Crash): FileFate[] {
    const [before, after] = [this.volume.clone(), this.volume.clone()];
    this.kernel.landCalls(before, crash.by === "kill" ? new Draw(crash.seed) : undefined);
    this.leaveAfter(crash, after);
    return fileFates([before, before.paths()], [after, after.paths()]);
  }

  /** The operations that have taken effect, in that order. */
  get log(): readonly Operation[] {
    return this.kernel.log;
  }

  /**
   * Calls `listener` just before each operation takes effect, when no promise callback is queued: the moment to crash.
   */
  watch(listener: ((operation: Operation) => void) | undefined): void {
    this.kernel.onOperation = listener;
  }

  /** From now on calls in flight finish in an order drawn from `seed`; with none, in the order that they were made. */
  shuffle(seed: number | undefined): void {
    this.kernel.scheduler.shuffle(seed);
  }

  /** Makes each operation take virtual time, so that timers fire among them. At first they take none. */
  setLatency(operationMs: number): void {
    this.kernel.operationMs = operationMs;
  }

  /** Resolves once nothing is in flight, after `ms` of virtual time. Rejects with what a callback throws. */
  idle(ms = 0): Promise<void> {
    return this.kernel.scheduler.advance(ms);
  }

  /** As `promise`, but fires timers when nothing else is left, and rejects with `Hang` if those do not settle it. */
  settle<T>(promise: Promise<T>): Promise<T> {
    return this.kernel.scheduler.settle(promise);
  }

  get nowMs(): number {
    return this.kernel.scheduler.nowMs;
  }

  /** Epoch milliseconds. It moves with `nowMs`, and jumps when it is set. */
  get wallMs(): number {
    return this.kernel.wallMs;
  }

  set wallMs(ms: number) {
    this.kernel.wallOffsetMs = ms - this.nowMs;
  }

  /** Moves the clock on, and leaves the timers that fall due to fire among whatever else is in flight. */
  passTime(ms: number): void {
    this.kernel.scheduler.passTime(ms);
  }

  /** Lets `after` more operations start, and holds the next one back until `resume`. */
  stall(after: number): void {
    this.kernel.stall(after);
  }

  get isStalling(): boolean {
    return this.kernel.isStalling;
  }

  get stalledOperations(): Operation[] {
    return this.kernel.stalledOperations;
  }

  resume(): void {
    this.kernel.resume();
  }

  get freeBytes(): number {
    return this.isFull ? this.volume.capacityBytes - this.volume.usedBytes() : Infinity;
  }

  arm(fault: Fault): void {
    this.kernel.faults.arm(fault);
  }

  /** Disarms every fault, and gives a full disk room again. */
  heal(): void {
    this.kernel.faults.disarm();
    this.volume.capacityBytes = Number.POSITIVE_INFINITY;
  }

  /** From a `full` fault until `heal`, though there may be some room. */
  get isFull(): boolean {
    return Number.isFinite(this.volume.capacityBytes);
  }

  /** Open files and held locks. */
  handles(): { path: string; isDeleted: boolean }[] {
    const found = [];
    for (const { handles } of this.processes) {
      for (const { path, inode } of handles) found.push({ path, isDeleted: !this.volume.hasName(inode, path) });
    }
    return found;
  }

  /** Every file and its length, sorted by path. This and the methods below are not operations, and cannot be faulted. */
  files(): { path: string; bytes: number }[] {
    const files = this.volume.paths().map(([path, inode]) => ({ path, bytes: this.volume.file(inode).cached.size }));
    return files.sort((a, b) => (a.path < b.path ? -1 : 1));
  }

  readFile(path: string): Buffer {
    return this.volume.file(this.volume.find(path)).cached.toBuffer();
  }

  /** Durably creates or replaces a file, or with no `bytes` deletes it. */
  replaceFile(path: string, bytes: Uint8Array | undefined): void {
    const { volume } = this;
    const { capacityBytes } = volume;
    volume.capacityBytes = Number.POSITIVE_INFINITY;
    if (bytes) {
      volume.makeDirectory(dirname(path));
      const inode = volume.find(path, true);
      volume.truncate(inode, 0);
      volume.write(inode, path, bytes, 0, false);
    } else volume.remove(path);
    volume.settle(path);
    volume.capacityBytes = capacityBytes;
  }

  private leaveAfter({ by, seed, survival = {} }: Crash, volume: Volume): void {
    const draw = new Draw(seed);
    this.kernel.landCalls(volume, by === "kill" ? draw : undefined);
    if (by === "power") volume.losePower(draw, survival);
  }
}
