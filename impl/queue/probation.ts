import type { Delivery } from "../types.js";
import type { Clock } from "./clock.js";

// A delivery is recorded on disk within 100 ms, so a crash can hide only the deliveries of about that long.
const HIDDEN_MS = 150;
const LEAST_FIRST_DELIVERIES = 1;
// Limits the total wait for the disk. Very fast consumers would otherwise be slowed to its pace for minutes.
const MOST_WAITED_MS = 5000;

/**
 * After a crash, one of the first messages may be what caused it. So each delivery is recorded on disk before it is
 * handed over, until consumers are past every message that the last process could have delivered without a record.
 */
export class Probation {
  /** How many handlers may have been running at once. */
  concurrency = 0;
  private firstDeliveries = 0;
  private startedAtMs: number | undefined;
  private waitedMs = 0;
  /** Messages below this id are suspects. 0 while probation is off. */
  private suspectBelow = 0;

  constructor(
    private readonly clock: Clock,
    /** Only the messages below this id were there before the open. */
    private olderBelow: number,
  ) {}

  /** Starts probation. Only the first call has an effect. */
  begin(): void {
    this.suspectBelow ||= this.olderBelow;
    this.olderBelow = 0;
  }

  /** Ends the probation if its time is up. Gives whether it is still on. */
  review(): boolean {
    if (this.suspectBelow === 0) return false;
    const breadth = Math.max(this.concurrency, LEAST_FIRST_DELIVERIES);
    if (this.startedAtMs === undefined || this.firstDeliveries < breadth) return true;
    const workedMs = this.clock.steadyMs() - this.startedAtMs - this.waitedMs;
    if (workedMs >= HIDDEN_MS * breadth || this.waitedMs >= MOST_WAITED_MS) this.suspectBelow = 0;
    return this.suspectBelow > 0;
  }

  /** Call for each fetch during probation. Gives whether these deliveries are suspects. */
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
