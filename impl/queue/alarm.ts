import type { Clock } from "./clock.js";

// The wall clock may jump, so a wait for a wall-clock time reads it again this often.
const WALL_LOOK_MS = 1000;

/** A timer with at most one pending call. */
export class Alarm {
  private cancel: (() => void) | undefined;
  private wallTimeMs = Number.POSITIVE_INFINITY;
  private isStopped = false;

  constructor(
    private readonly clock: Clock,
    private readonly keepsAlive: boolean,
    private readonly ring: () => void,
  ) {}

  get isSet(): boolean {
    return this.cancel !== undefined;
  }

  /** Does nothing if it is set already, so that repeated calls cannot postpone it. */
  set(delayMs: number): void {
    if (this.cancel === undefined) this.start(delayMs, this.ring);
  }

  /** Sets it for a time on the wall clock, in place of any other. `Infinity` unsets it. */
  setFor(wallTimeMs: number): void {
    if (wallTimeMs === this.wallTimeMs) return;
    this.cancel?.();
    this.cancel = undefined;
    this.wallTimeMs = wallTimeMs;
    if (wallTimeMs === Number.POSITIVE_INFINITY) return;
    this.start(Math.min(Math.max(wallTimeMs - this.clock.wallMs(), 0), WALL_LOOK_MS), () => {
      this.wallTimeMs = Number.POSITIVE_INFINITY;
      if (this.clock.wallMs() >= wallTimeMs) this.ring();
      else this.setFor(wallTimeMs);
    });
  }

  /** Cancels it permanently. */
  stop(): void {
    this.isStopped = true;
    this.cancel?.();
    this.cancel = undefined;
  }

  private start(delayMs: number, onTime: () => void): void {
    if (this.isStopped) return;
    const ring = (): void => {
      this.cancel = undefined;
      onTime();
    };
    this.cancel = this.clock.after(delayMs, ring, this.keepsAlive);
  }
}
