import type { Disk } from "../files/disk.js";

/** A timer that is set at most once at a time. */
export class Alarm {
  private cancel: (() => void) | undefined;
  private isStopped = false;

  constructor(
    private readonly disk: Disk,
    private readonly keepsAlive: boolean,
    private readonly ring: () => void,
  ) {}

  get isSet(): boolean {
    return this.cancel !== undefined;
  }

  /** Does nothing if it is set already, so steady use cannot put it off. */
  set(delayMs: number): void {
    if (this.cancel !== undefined || this.isStopped) return;
    const ring = (): void => {
      this.cancel = undefined;
      this.ring();
    };
    this.cancel = this.disk.after(delayMs, ring, { keepsAlive: this.keepsAlive });
  }

  /** For good. */
  stop(): void {
    this.isStopped = true;
    this.cancel?.();
    this.cancel = undefined;
  }
}
