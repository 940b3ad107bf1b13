import type { Delivery } from "../../../impl/index.js";
import type { Delivered } from "../../promises/calls.js";
import { checkStillScribbled, scribbleOn } from "../../promises/integrity.js";
import { checkPinned } from "../../promises/memory.js";
import { damagedOf, deliveredOf } from "./shown.js";

/** Up to this many ids are cut out of the list one by one, which beats a pass over it. */
const FEW = 8;

/** The unacked deliveries. Their bodies are overwritten on receipt, and checked to be unchanged on release. */
export class HeldDeliveries {
  private readonly bodies = new Map<number, Buffer | undefined>();
  private list: number[] = [];
  private isSorted = true;

  /** Lowest first. */
  get ids(): readonly number[] {
    if (!this.isSorted) this.list.sort((a, b) => a - b);
    this.isSorted = true;
    return this.list;
  }

  receive(deliveries: readonly Delivery[]): Delivered[] {
    return deliveries.map((delivery) => {
      const delivered = deliveredOf(delivery);
      checkPinned(delivery.id, delivery.body, delivered.headers);
      scribbleOn(delivery.body);
      this.add(delivery.id, delivery.body);
      return delivered;
    });
  }

  receiveDamaged(ids: readonly number[]): Delivered[] {
    for (const id of ids) this.add(id, undefined);
    return ids.map(damagedOf);
  }

  release(ids: readonly number[]): void {
    for (const id of ids) {
      const body = this.bodies.get(id);
      if (body) checkStillScribbled(id, body);
      if (this.bodies.delete(id) && ids.length <= FEW) this.list.splice(this.list.indexOf(id), 1);
    }
    if (ids.length > FEW) this.list = this.list.filter((id) => this.bodies.has(id));
  }

  private add(id: number, body: Buffer | undefined): void {
    if (id < (this.list.at(-1) ?? -1)) this.isSorted = false;
    if (!this.bodies.has(id)) this.list.push(id);
    this.bodies.set(id, body);
  }
}
