import type { Disk } from "../files/disk.js";

const MESSAGE_COST = 1024;
const COST_PER_BREATH = 4 * 2 ** 20;
// The caller's own work counts too: without a turn, no timer would fire and no ack would start for the disk.
const MS_PER_BREATH = 0.5;

/** A loop of calls that need no disk would never leave the promise queue. Now and then, a result waits a turn. */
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

  /** Failures wait too, or a loop that tries again would keep out whoever could end the cause. */
  async fail(error: unknown): Promise<never> {
    throw await this.pass(error);
  }

  /** For a call that does not pass its own result. */
  async after<T>(call: () => T | Promise<T>): Promise<T> {
    try {
      return this.pass(await call());
    } catch (error) {
      return this.fail(error);
    }
  }
}
