// Names the messages of a history as the report of a failure does, and keeps what happened to each.
import { spec } from "../../../model/index.js";
import { BodyIndex } from "../../history/bodies.js";
import type { Name, Trail } from "./recording.js";

const MOST_TRAILS = 4;
const MOST_STOPS = 8;

export class Names {
  /** Acked, and not seen since. */
  readonly acked: Set<Name> = new Set();
  /** The messages already reported as expired. The spec may list them for a while longer, as possibly present. */
  readonly expired: Set<spec.Message> = new Set();
  private readonly bodies = new BodyIndex();
  private readonly byHandle = new Map<number, Name>();
  private readonly log: { readonly step: number; readonly text: string; readonly names: readonly Name[] }[] = [];

  /** The engine gives ids. A target's messages are known by their bodies. */
  constructor(private readonly hasIds: boolean) {}

  readonly ofEntry = (queue: spec.Queue, entry: spec.Entry): Name =>
    this.hasIds ? (spec.idOf(queue, entry) ?? null) : entry.message.serial;

  ofPublished(messages: readonly spec.Message[], ids?: readonly number[]): Name[] {
    if (!this.hasIds) for (const message of messages) this.bodies.add(message);
    return messages.map(({ serial }, at) => (this.hasIds ? (ids?.[at] ?? null) : serial));
  }

  ofReceived(received: spec.Received): Name {
    const name = received.id ?? this.bodies.identify(received).serial ?? null;
    if (!this.hasIds) this.byHandle.set(received.handle, name);
    return name;
  }

  ofHandles(handles: readonly number[]): Name[] {
    return handles.map((handle) => (this.hasIds ? handle : (this.byHandle.get(handle) ?? null)));
  }

  note(step: number, text: string, names: readonly Name[]): void {
    if (names.length > 0) this.log.push({ step, text, names });
  }

  /** For each message that `report` names, what happened to it up to `lastStep`. */
  trails(report: string, lastStep: number): Trail[] {
    const mentions = [...report.matchAll(/\bmessage (\d+)|\[(\d+(?:, \d+)*)/g)];
    const ids = new Set(mentions.flatMap(([, one, list]) => (one ?? list ?? "").split(", ").map(Number)));
    return [...ids].slice(0, MOST_TRAILS).map((id) => {
      const own = this.log.filter(({ step, names }) => step <= lastStep && names.includes(id));
      const steps = [...new Set(own.map(({ step }) => step))].sort((a, b) => a - b).slice(-MOST_STOPS);
      const textAt = (step: number) => own.flatMap((one) => (one.step === step ? one.text : [])).join(", ");
      return { id, stops: steps.map((step) => ({ step, text: textAt(step) })) };
    });
  }
}
