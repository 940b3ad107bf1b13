import type { QueueError } from "../errors.js";
import type { Run } from "./blocks/run.js";
import type { Held } from "./journal/held.js";
import type { Recovered } from "./recovered.js";

/** The writes that no confirm waits for: paged-out transient bodies, and index entries. */
export class Paging {
  readonly #own: Recovered;

  constructor(recovered: Recovered) {
    this.#own = recovered;
  }

  /** Why paged-out bodies cannot be written, and so stay in RAM. */
  get spillRefusal(): QueueError | undefined {
    return this.#own.spill.output.stalled;
  }

  /** The write of paged-out bodies that is in flight. It never rejects. */
  get spilling(): Promise<void> | undefined {
    return this.#own.spill.output.writing;
  }

  /** Stages the bodies of transient alphas. Gives the betas that stand for them. */
  spillRun(source: "q1" | "q4", alphas: Run): Run[] {
    return this.#own.spill.addRun(source, alphas);
  }

  spillHeld(message: Held, body: Uint8Array): void {
    message.moveTo(this.#own.spill.addHeld(message.id, body, message.stamp));
  }

  /** Starts to write what is staged, if enough has gathered. */
  writeBehind(): void {
    this.#own.spill.output.nudge();
    this.#own.indexOutput.nudge();
  }

  /** Resolves when what is staged has been written, or the write has failed. */
  async finishWriting(): Promise<void> {
    await Promise.all([this.#own.spill.drain(), this.#own.indexOutput.drain()]);
  }
}
