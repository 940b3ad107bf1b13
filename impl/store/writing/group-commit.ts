import { ignore } from "../../errors.js";
import type { Disk } from "../../files/disk.js";

/** Runs one write at a time. Those who come while it runs gather for the next. */
export class GroupCommit {
  /** The group that has not started to write. */
  gathering: Promise<void> | undefined;
  /** The last group that was begun, until it is over. */
  last: Promise<void> | undefined;

  constructor(
    private readonly disk: Disk,
    private readonly onBusy: (isBusy: boolean) => void,
  ) {}

  begin(write: () => Promise<void>): Promise<void> {
    const previous = this.last;
    const group = new Promise<void>((resolve, reject) => {
      const succeed = (): void => resolve(this.end(group));
      const fail = (error: unknown): void => {
        this.end(group);
        reject(error);
      };
      const start = (): void =>
        this.disk.defer(() => {
          this.gathering = undefined;
          write().then(succeed, fail);
        });
      // A failed write rejects every unconfirmed publish, not only those that it carried.
      if (previous === undefined) start();
      else previous.then(start, fail);
    });
    group.catch(ignore);
    this.gathering = group;
    this.last = group;
    this.onBusy(true);
    return group;
  }

  private end(group: Promise<void>): void {
    if (this.gathering === group) this.gathering = undefined;
    if (this.last !== group) return;
    this.last = undefined;
    this.onBusy(false);
  }
}
