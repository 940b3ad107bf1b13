import { Draw } from "./draw.js";
import { DiskError } from "./errors.js";
import { ArmedFaults, type Fault, type FaultKind, type Operation } from "./faults.js";
import type { Scheduler, Task } from "./scheduler.js";
import type { Volume } from "./volume.js";

export interface Call<T> {
  readonly operation: Operation;
  perform(fault: Fault | undefined): T;
  /** What the call may leave in the cache if a crash cuts it off. With `cut`, perhaps only a part of it. */
  readonly land?: ((volume: Volume, cut?: Draw) => unknown) | undefined;
}

const REFUSALS: Partial<Record<FaultKind, string>> = {
  tooManyFiles: "EMFILE",
  refusedWrite: "ENOSPC",
  failedRead: "EIO",
  failedCall: "EIO",
};

/** A quota error as Node gives it: libuv has no name for EDQUOT. */
function overQuota({ operation }: Call<unknown>): DiskError {
  return Object.assign(new DiskError("Unknown system error -122", operation.path), { errno: -122 });
}

/** What the wall clock of a new machine reads. */
export const FIRST_WALL_MS: number = Date.UTC(2030, 0, 1);

/** What the processes of a machine share. It takes each call through the scheduler, the faults and the log. */
export class Kernel {
  wallOffsetMs: number = FIRST_WALL_MS;
  readonly log: Operation[] = [];
  readonly faults = new ArmedFaults();
  readonly lockedInodes = new Set<number>();
  readonly draw: Draw;
  onOperation: ((operation: Operation) => void) | undefined;
  operationMs = 0;
  private startsBeforeStall = -1;
  private stalled: (Task & { readonly operation: Operation })[] = [];
  private isQuota = false;
  private readonly inFlight = new Map<Call<unknown>, object>();

  constructor(
    readonly volume: Volume,
    readonly scheduler: Scheduler,
    seed: number,
  ) {
    this.draw = new Draw(seed);
  }

  get wallMs(): number {
    return Math.floor(this.scheduler.nowMs + this.wallOffsetMs);
  }

  submit<T>(owner: object, call: Call<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const run = (): void => {
        this.onOperation?.(call.operation);
        // The listener may have crashed the caller.
        if (!this.inFlight.delete(call)) return;
        try {
          const result = this.perform(call);
          this.scheduler.report(owner, () => resolve(result));
        } catch (error) {
          if (!(error instanceof DiskError)) throw error;
          call.operation.error = error.code;
          this.scheduler.report(owner, () => reject(this.isQuota && error.code === "ENOSPC" ? overQuota(call) : error));
        }
        this.scheduler.passTime(this.operationMs);
      };
      this.inFlight.set(call, owner);
      const task = { owner, isCallback: false, run };
      if (this.startsBeforeStall-- === 0) this.stalled.push({ ...task, operation: call.operation });
      else this.scheduler.add(task);
    });
  }

  stall(after: number): void {
    this.startsBeforeStall = after;
  }

  get isStalling(): boolean {
    return this.startsBeforeStall >= 0 || this.stalled.length > 0;
  }

  get stalledOperations(): Operation[] {
    return this.stalled.map(({ operation }) => operation);
  }

  resume(): void {
    this.startsBeforeStall = -1;
    for (const task of this.stalled.splice(0)) this.scheduler.add(task);
  }

  /** Applies calls in flight to the cache of `volume`: all of them, or with `cut` a random part. */
  landCalls(volume: Volume, cut?: Draw, onlyOf?: object): void {
    for (const [call, owner] of this.inFlight) {
      if ((onlyOf && owner !== onlyOf) || cut?.chance(1 / 3)) continue;
      try {
        call.land?.(volume, cut);
      } catch (error) {
        if (!(error instanceof DiskError)) throw error;
      }
    }
  }

  /** The owner's calls never settle, and its timers never fire. */
  abandon(owner: object): void {
    for (const [call, caller] of this.inFlight) if (caller === owner) this.inFlight.delete(call);
    this.stalled = this.stalled.filter((task) => task.owner !== owner);
    this.scheduler.cancel((task) => task.owner === owner);
  }

  private perform<T>(call: Call<T>): T {
    const { operation } = call;
    this.log.push(operation);
    const fault = this.faults.strike(operation);
    if (fault) operation.fault = fault.kind;
    if (fault?.kind === "full") {
      this.volume.fill(fault.roomBytes, fault.refusesWhole);
      this.isQuota = fault.quota === true;
    }
    const refusal = fault && REFUSALS[fault.kind];
    if (!refusal) return call.perform(fault);
    if (operation.kind === "close" || operation.kind === "unlock") call.perform(undefined);
    throw new DiskError(refusal, operation.path);
  }
}
