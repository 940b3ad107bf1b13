import type { Run } from "../blocks/run.js";
import { RunList } from "../blocks/run-list.js";
import type { Delta } from "./delta.js";

export type DeltaFiles = Readonly<Pick<Delta, "messages" | "drops" | "readFileAt">>;

/** Reads delta in id order, one index file at a time, without changing it. */
export class DeltaCursor {
  private runs = new RunList();
  private drops = -1;

  constructor(private readonly delta: DeltaFiles) {}

  /** The first run that ends after `id`. `id` must be past every message that has left delta for q3. */
  async runFrom(id: number): Promise<Run | undefined> {
    if (this.drops !== this.delta.drops || (this.runs.tail()?.endId ?? 0) <= id || this.delta.messages === 0) {
      this.drops = this.delta.drops;
      this.runs = new RunList();
      for (const run of await this.delta.readFileAt(id)) this.runs.push(run);
    }
    return this.runs.runFrom(id);
  }
}
