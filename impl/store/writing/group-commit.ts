import { ignore } from "../../errors.js";
import type { Disk } from "../../files/disk.js";

/** Runs one write at a time. Callers that arrive during a write form a group, and share the next one. */
export class GroupCommit {
  /** The group that has not started to write. */
  gathering: Promise<void> | undefined;
  /** The latest group, until it settles. */
  last: Promise<void> | undefined;
  private begun = 0;

  constructor(
    private readonly disk: Disk,
    private readonly onBusy: (isBusy: boolean) => void,
  ) {}

  begin(write: () => Promise<void>): Promise<void> {
    const group = this.run(++this.begun, this.last, write);
    group.catch(ignore);
    this.gathering = group;
    this.last = group;
    this.onBusy(true);
    return group;
  }

  private async run(nth: number, previous: Promise<void> | undefined, write: () => Promise<void>): Promise<void> {
    try {
      // A failed write rejects every unconfirmed publish, not only those that it carried.
      if (previous !== undefined) await previous;
      await new Promise<void>((resolve) => this.disk.defer(resolve));
      this.gathering = undefined;
      await write();
    } finally {
      if (nth === this.begun) {
        this.gathering = undefined;
        this.last = undefined;
        this.onBusy(false);
      }
    }
  }
}
