import type * as model from "../../../model/index.js";

/** What a step came to, for its row in a replay and for the coverage counts. */
export class Effects {
  readonly handovers: model.Handover[] = [];
  readonly reads = { body: 0, index: 0 };
  /** The state of each message as it was fetched, while the lanes were followed. */
  readonly fetchedAs: model.State[] = [];
  readonly published: number[] = [];
  readonly delivered: number[] = [];
  readonly errors: string[] = [];

  add(step: model.Step): model.Queue {
    for (const handover of step.handovers) this.handovers.push(handover);
    this.reads.body += step.reads.body;
    this.reads.index += step.reads.index;
    return step.next;
  }
}
