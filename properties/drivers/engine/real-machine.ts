import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { type Disk, type DiskFile, realDisk } from "../../../impl/index.js";
import { Draw } from "../../disk/draw.js";
import { FIRST_WALL_MS, Hang, type SimulatedMachine, suspensionMs } from "../../disk/index.js";

/** What the runner needs of a machine, real or simulated. */
export type Machine = Pick<SimulatedMachine, "idle" | "nowMs" | "files" | "handles" | "readFile"> & { spawn(): Disk };

interface Held {
  readonly path: string;
  isDeleted: boolean;
  release(): Promise<void>;
}

const TASK_LIMIT = 500_000;

/** A real temporary directory, behind a clock that moves only when told and a process that can be killed. */
export class RealMachine implements Machine {
  nowMs = 0;
  private wallOffsetMs = FIRST_WALL_MS;
  private readonly root = mkdtempSync(join(tmpdir(), "varq-trace-"));
  readonly directory: string = join(this.root, "data", "queue");
  private readonly draw = new Draw(0);
  private readonly held = new Set<Held>();
  private readonly inFlight = new Set<Promise<unknown>>();
  private timers: { dueMs: number; run(): void }[] = [];
  private escaped: unknown[] = [];
  private tasks = 0;
  /** Rises at each kill. The calls and timers of an earlier generation never complete. */
  private generation = 0;

  get wallMs(): number {
    return this.nowMs + this.wallOffsetMs;
  }

  set wallMs(ms: number) {
    this.wallOffsetMs = ms - this.nowMs;
  }

  spawn(): Disk {
    const born = this.generation;
    const call = <T>(start: () => Promise<T>): Promise<T> => this.call(born, start);
    const guarded = (callback: () => void) => (): void => {
      try {
        if (born === this.generation) callback();
      } catch (error) {
        this.escaped.push(error);
      }
    };
    const hold = (path: string, release: () => Promise<void>): (() => Promise<void>) => {
      const held = { path, isDeleted: false, release };
      this.held.add(held);
      // A second close must not reach the system, which may have given the descriptor to someone else.
      return () => call(() => (this.held.delete(held) ? release() : Promise.reject(new Error("closed twice"))));
    };
    const wrap = (path: string, file: DiskFile): DiskFile => ({
      read: (buffers, position) => call(() => file.read(buffers, position)),
      write: (buffers, position) => call(() => file.write(buffers, position)),
      sync: () => call(() => file.sync()),
      truncate: (bytes) => call(() => file.truncate(bytes)),
      size: () => call(() => file.size()),
      close: hold(path, () => file.close()),
    });
    return {
      open: (path, options) => call(async () => wrap(path, await realDisk.open(path, options))),
      rename: (from, to) => call(() => realDisk.rename(from, to).then(() => this.renamed(from, to))),
      remove: (path) => call(() => realDisk.remove(path).then(() => this.renamed(undefined, path))),
      list: (path) => call(() => realDisk.list(path)),
      makeDirectory: (path) => call(() => realDisk.makeDirectory(path)),
      syncDirectory: (path) => call(() => realDisk.syncDirectory(path)),
      lock: (path) =>
        call(async () => {
          const lock = await realDisk.lock(path);
          return lock && { release: hold(path, () => lock.release()) };
        }),
      identify: (path) => realDisk.identify?.(path),
      defer: (callback) => void call(() => nextTurn().then(guarded(callback))),
      now: () => this.nowMs,
      wallClock: () => this.wallMs,
      after: (delayMs, callback) => {
        const timer = { dueMs: this.nowMs + Math.max(delayMs, 1), run: guarded(callback) };
        this.timers = [...this.timers, timer].sort((a, b) => a.dueMs - b.dueMs);
        return () => {
          this.timers = this.timers.filter((other) => other !== timer);
        };
      },
      random: () => this.draw.below(2 ** 32),
    };
  }

  async idle(ms = 0): Promise<void> {
    const untilMs = this.nowMs + ms;
    this.tasks = 0;
    for (let fired = 1; ; fired++, this.tasks++) {
      do {
        if (this.tasks > TASK_LIMIT) throw new Hang(`the disk is still busy after ${TASK_LIMIT} operations`);
        await Promise.allSettled(this.inFlight);
        await nextTurn();
      } while (this.inFlight.size > 0);
      if (this.escaped.length > 0) throw this.escaped.shift();
      const [timer] = this.timers;
      const lateMs = this.nowMs + suspensionMs(fired, this.timers, this.nowMs, untilMs);
      this.nowMs = Math.max(lateMs, Math.min(timer?.dueMs ?? untilMs, untilMs));
      if (timer === undefined || timer.dueMs > untilMs) return;
      this.timers.shift()?.run();
    }
  }

  /** As SIGKILL does: operations in flight finish unseen, and the files are closed. */
  async kill(): Promise<void> {
    this.generation++;
    this.timers = [];
    await Promise.allSettled(this.inFlight);
    await Promise.all([...this.held].map((held) => held.release()));
    this.held.clear();
  }

  async dispose(): Promise<void> {
    await this.kill();
    rmSync(this.root, { recursive: true, force: true });
  }

  handles(): { path: string; isDeleted: boolean }[] {
    return [...this.held];
  }

  files(): { path: string; bytes: number }[] {
    const entries = readdirSync(this.root, { recursive: true, withFileTypes: true });
    const paths = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
    const files = paths.sort().map((path) => ({ path, bytes: statSync(path, { throwIfNoEntry: false })?.size ?? -1 }));
    // Background work may have deleted or renamed one since the listing, and a renamed one must still be counted.
    return files.some(({ bytes }) => bytes < 0) ? this.files() : files;
  }

  readFile(path: string): Buffer {
    return readFileSync(path);
  }

  private renamed(from: string | undefined, to: string): void {
    for (const held of this.held) {
      if (held.path === to) held.isDeleted = true;
      if (held.path === from) Object.assign(held, { path: to });
    }
  }

  private call<T>(born: number, start: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      if (born !== this.generation) return;
      this.tasks++;
      const report =
        <V>(settle: (value: V) => void) =>
        (value: V): void => {
          this.inFlight.delete(done);
          if (born === this.generation) settle(value);
        };
      const done: Promise<void> = start().then(report(resolve), report(reject));
      this.inFlight.add(done);
    });
  }
}
