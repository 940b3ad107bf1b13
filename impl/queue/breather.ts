import type { Disk } from "../files/disk.js";

const MESSAGE_COST = 1024;
const COST_PER_BREATH = 4 * 2 ** 20;
// Yield by time too, since the caller's own work also delays timers and the writing of acks.
const MS_PER_BREATH = 0.5;

/**
 * Occasionally delays a result by one turn of the event loop. Otherwise a loop that awaits calls which need no I/O
 * would run only microtasks, and starve timers and I/O.
 */
export class Breather {
  private cost = 0;
  private lastBreathMs = 0;
  private breath: Promise<void> | undefined;

  constructor(private readonly disk: Disk) {}

  pass<T>(result: T, messages = 0, bytes = 0): T | Promise<T> {
    this.cost += (messages || 1) * MESSAGE_COST + bytes;
    const isDue = this.cost >= COST_PER_BREATH || this.disk.now() - this.lastBreathMs >= MS_PER_BREATH;
    if (!isDue) return result;
    this.breath ??= new Promise((resolve) =>
      this.disk.defer(() => {
        this.cost = 0;
        this.lastBreathMs = this.disk.now();
        this.breath = undefined;
        resolve();
      }),
    );
    return this.breath.then(() => result);
  }

  /** Failures are delayed too, or a retry loop would starve the code that could fix the cause. */
  async fail(error: unknown): Promise<never> {
    throw await this.pass(error);
  }

  /** Runs `call`, and applies `pass` to its result or `fail` to its error. */
  async after<T>(call: () => T | Promise<T>): Promise<T> {
    try {
      return this.pass(await call());
    } catch (error) {
      return this.fail(error);
    }
  }
}
