import type { Delivery } from "../types.js";
import type { Clock } from "./clock.js";

// A delivery is counted on disk within 100 ms, so a crash can hide only what consumers took in about that time.
const HIDDEN_MS = 150;
const LEAST_FIRST_DELIVERIES = 1;
// Consumers that take no time would otherwise spend minutes at the pace of a slow disk.
const MOST_WAITED_MS = 5000;

/**
 * After a crash, one of the first messages may be what caused it. Until consumers have got further than the last
 * process can have got unseen, each delivery is counted on disk before it is handed over.
 */
export class Probation {
  /** How many handlers may have been running at once. */
  concurrency = 0;
  private firstDeliveries = 0;
  private startedAtMs: number | undefined;
  private waitedMs = 0;
  /** 0 unless it is on. */
  private suspectBelow = 0;

  constructor(
    private readonly clock: Clock,
    /** Only the messages below this id were there before the open. */
    private olderBelow: number,
  ) {}

  /** Once at most. */
  begin(): void {
    this.suspectBelow ||= this.olderBelow;
    this.olderBelow = 0;
  }

  get isOn(): boolean {
    if (this.suspectBelow === 0) return false;
    const breadth = Math.max(this.concurrency, LEAST_FIRST_DELIVERIES);
    if (this.startedAtMs === undefined || this.firstDeliveries < breadth) return true;
    const workedMs = this.clock.steadyMs() - this.startedAtMs - this.waitedMs;
    if (workedMs >= HIDDEN_MS * breadth || this.waitedMs >= MOST_WAITED_MS) this.suspectBelow = 0;
    return this.suspectBelow > 0;
  }

  /** For each fetch while it is on. Gives whether these deliveries are suspects. */
  admit(deliveries: readonly Delivery[]): boolean {
    if ((deliveries[0]?.id ?? this.suspectBelow) >= this.suspectBelow) this.suspectBelow = 0;
    for (const { attempts } of deliveries) if (attempts === 1) this.firstDeliveries++;
    if (this.firstDeliveries > 0) this.startedAtMs ??= this.clock.steadyMs();
    return this.suspectBelow > 0;
  }

  async waitFor(counting: Promise<void>): Promise<void> {
    const fromMs = this.clock.steadyMs();
    await counting;
    if (this.startedAtMs !== undefined) this.waitedMs += this.clock.steadyMs() - fromMs;
  }
}
