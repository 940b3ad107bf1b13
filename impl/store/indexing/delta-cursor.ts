import type { Run } from "../blocks/run.js";
import { RunList } from "../blocks/run-list.js";
import type { Delta } from "./delta.js";

/** Looks through delta in id order, an index file at a time, and changes nothing. */
export class DeltaCursor {
  private runs = new RunList();
  private drops = -1;

  constructor(private readonly delta: Delta) {}

  /** The first run that ends after `id`, which must not be below what has left delta's head. */
  async runFrom(id: number): Promise<Run | undefined> {
    if (this.drops !== this.delta.drops || (this.runs.tail()?.endId ?? 0) <= id || this.delta.messages === 0) {
      this.drops = this.delta.drops;
      this.runs = new RunList();
      for (const run of await this.delta.readFileAt(id)) this.runs.push(run);
    }
    return this.runs.runFrom(id);
  }
}
