import { QueueError } from "../../../impl/index.js";
import type * as model from "../../../model/index.js";
import type { EngineCall } from "../../promises/calls.js";
import { storedBytes } from "../../promises/observation.js";

/** What a step did, for its row in a replay and for the coverage counts. */
export class Effects {
  readonly handovers: model.Handover[] = [];
  readonly reads = { body: 0, index: 0 };
  /** The state of each message as it was fetched, while the lanes were followed. */
  readonly fetchedAs: model.State[] = [];
  readonly published: number[] = [];
  readonly delivered: number[] = [];
  readonly errors: string[] = [];

  /** Records a call that has ended, and adds the size of each message that it names to `sizes`. */
  note(call: EngineCall, sizes: Map<number, number>): void {
    if (call.error instanceof QueueError && call.kind !== "take")
      this.errors.push(`${call.kind} gave ${call.error.code}`);
    if (call.kind === "publish") {
      for (const [at, id] of call.value?.entries() ?? []) {
        sizes.set(id, call.messages[at] ? storedBytes(call.messages[at]) : 0);
        this.published.push(id);
      }
    } else if (call.kind === "fetch" || call.kind === "take") {
      for (const { id, body } of call.value ?? []) {
        if (body === undefined) this.errors.push(`message ${id} is CORRUPT`);
        else if (!sizes.has(id)) sizes.set(id, body.length);
        this.delivered.push(id);
      }
    }
  }

  add(step: model.Step): model.Queue {
    for (const handover of step.handovers) this.handovers.push(handover);
    this.reads.body += step.reads.body;
    this.reads.index += step.reads.index;
    return step.next;
  }
}
