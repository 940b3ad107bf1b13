import type * as model from "../../../model/index.js";

/** What some calls came to, in the model's terms. */
export class Effects {
  readonly handovers: model.Handover[] = [];
  readonly reads = { body: 0, index: 0 };
  readonly published: number[] = [];
  readonly delivered: { readonly id: number; readonly state: model.State }[] = [];
  readonly errors: string[] = [];

  add(step: model.Step): model.Queue {
    this.addCosts(step);
    return step.next;
  }

  include(other: Effects): void {
    this.addCosts(other);
    this.errors.push(...other.errors);
    for (const id of other.published) this.published.push(id);
    for (const delivery of other.delivered) this.delivered.push(delivery);
  }

  private addCosts({ handovers, reads }: Omit<model.Step, "next">): void {
    for (const handover of handovers) this.handovers.push(handover);
    this.reads.body += reads.body;
    this.reads.index += reads.index;
  }
}
