import type { Delivery } from "../../../impl/types.js";
import { requireAtLeast, requireEqual, Violation } from "../engine/promises.js";
import { serialOf } from "./bodies.js";

/** A line of the journal. An intention is written before its call, and a result after it. */
export type Entry =
  | { readonly event: "opening" | "opened" }
  /** Persistent messages only. */
  | { readonly event: "publishing"; readonly serials: readonly number[]; readonly sizes: readonly number[] }
  | { readonly event: "confirmed"; readonly serials: readonly number[]; readonly ids: readonly number[] }
  | { readonly event: "acking" | "acksFlushed"; readonly serials: readonly number[] }
  | { readonly event: "sawId"; readonly id: number };

export interface Recovery {
  readonly recovered: readonly Delivery[];
  /** The id that a further publish got. */
  readonly nextId: number;
}

interface Owed {
  readonly size: number;
  /** Known once it is confirmed. */
  id?: number | undefined;
  isAcked?: boolean;
}

/** What a queue owes, known only from what its process wrote down before it was killed. */
export class Journal {
  confirmed = 0;
  /** The persistent messages that may be in the queue, by serial, oldest first. */
  private readonly owed = new Map<number, Owed>();
  private highestId = -1;

  read(entry: Entry): void {
    if (entry.event === "sawId") this.highestId = Math.max(this.highestId, entry.id);
    if (!("serials" in entry)) return;
    entry.serials.forEach((serial, index) => {
      const owed = this.owed.get(serial);
      if (entry.event === "publishing") this.owed.set(serial, { size: entry.sizes[index] as number });
      if (entry.event === "acksFlushed") this.owed.delete(serial);
      if (entry.event === "acking" && owed) owed.isAcked = true;
      if (entry.event !== "confirmed") return;
      this.confirmed++;
      this.highestId = Math.max(this.highestId, entry.ids[index] as number);
      if (owed) owed.id = entry.ids[index];
    });
  }

  judge({ recovered, nextId }: Recovery): void {
    let [lastSerial, lastId] = [-1, -1];
    const present = new Set<number>();
    for (const { id, body } of recovered) {
      const serial = serialOf(body);
      if (serial === undefined) throw new Violation("bytes", `a published body for id ${id}`, "other bytes");
      const owed = this.owed.get(serial);
      if (!owed) throw new Violation("staysGone", `no message ${serial}`, `it, with id ${id}`);
      requireEqual("bytes", `size of message ${serial}`, owed.size, body.length);
      requireAtLeast("order", "the next message", lastSerial + 1, serial);
      requireAtLeast("ids", "the next id", lastId + 1, id);
      requireEqual("ids", `id of message ${serial}`, owed.id ?? id, id);
      [lastSerial, lastId] = [serial, id];
      present.add(serial);
    }
    for (const [serial, { id, isAcked }] of this.owed) {
      if (present.has(serial) || isAcked || (id === undefined && serial > lastSerial)) continue;
      const why = id === undefined ? "since a later one survived" : `confirmed as id ${id}`;
      throw new Violation("survives", `message ${serial}, ${why}`, "a queue without it");
    }
    requireAtLeast("ids", "a new id", Math.max(this.highestId, lastId) + 1, nextId);
  }

  /** What one recovery shows, the next may not take back. */
  settle({ recovered }: Recovery): void {
    this.owed.clear();
    for (const { id, body } of recovered) this.owed.set(serialOf(body) as number, { size: body.length, id });
  }
}
