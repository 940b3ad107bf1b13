// The calls of a history in words, and on a time line.
import type { spec } from "../../../model/index.js";
import type { Moment } from "../../drivers/sight.js";
import { counted, listed, number, quoted } from "./browser/format.js";
import type { Names } from "./names.js";
import type { CallView, Frame, Name } from "./recording.js";

const SHOWN_CALLS = 10;

type Start = Extract<Moment, { kind: "start" }>;
type End = Extract<Moment, { kind: "end" }>;

interface Told {
  readonly start: Start;
  readonly step: number;
  readonly text: string;
  readonly from: number;
  /** Absent while it is in flight. */
  ending?: {
    readonly step: number;
    readonly at: number;
    readonly result: string;
    readonly outcome: CallView["outcome"];
  };
}

/** What a call did to messages, by its `op`. */
const DEEDS: Readonly<Record<string, string>> = {
  publish: "published",
  fetch: "delivered",
  ack: "acked",
  requeue: "requeued",
  bury: "buried",
};

export class Calls {
  /** Counts the starts and ends of calls. */
  now = 0;
  private readonly inFlight = new Map<number, Told>();
  /** By the number of the step: the calls in flight at any moment of it, and what those that ended came to. */
  private readonly steps: { readonly told: Told[]; readonly deeds: Map<string, Name[]>; end: number }[] = [];

  constructor(private readonly names: Names) {}

  private get current(): Calls["steps"][number] {
    return this.steps.at(-1) as Calls["steps"][number];
  }

  /** Such as "publish, fetch". */
  get pending(): string {
    return [...new Set([...this.inFlight.values()].map(({ start }) => start.name))].join(", ");
  }

  beginStep(): void {
    this.steps.push({ told: [...this.inFlight.values()].slice(-SHOWN_CALLS), deeds: new Map(), end: this.now });
  }

  start(start: Start): void {
    const told = { start, step: this.steps.length, text: this.describe(start), from: this.tick() };
    this.inFlight.set(start.key, told);
    this.current.told.push(told);
  }

  end({ key, answer, error }: End): void {
    const told = this.inFlight.get(key);
    if (!told) return;
    const { name, call } = told.start;
    if (error === undefined && answer.outcome !== "failed") {
      this.finish(told, call ? this.succeed(call, answer) : "done", "done");
      return;
    }
    this.finish(told, error ? `failed with ${error}` : "failed", "failed");
    this.did(`${name} failed${error ? ` with ${error.split(":")[0]}` : ""}`);
  }

  cutOff(): void {
    const at = this.tick();
    for (const told of this.inFlight.values()) this.finish(told, "cut off by the crash", "unanswered", at);
  }

  /** Call it only at the end of the step, since a call from an earlier step may join it by ending. */
  begunBy(time: number): number {
    return this.current.told.filter(({ from }) => from <= time).length;
  }

  /** Call it only after the last step, so that the ends of calls that outlast this one are known. */
  viewOf(step: number, culprit: number | undefined): Pick<Frame, "calls" | "earlierCalls" | "note"> {
    const { told, deeds, end } = this.steps[step - 1] as Calls["steps"][number];
    // Leave out the calls made after the answer that broke a promise.
    const lastMoment = told.find(({ start }) => start.key === culprit)?.ending?.at ?? end;
    const relevant = told.filter(({ from }) => from <= lastMoment);
    const shown = relevant.filter(({ start }, at) => at >= relevant.length - SHOWN_CALLS || start.key === culprit);
    const endOf = ({ ending }: Told): number => (ending && ending.step <= step ? ending.at : Infinity);
    const edges = [...new Set(shown.flatMap((one) => [one.from, endOf(one)]))].sort((a, b) => a - b);
    const placeOf = (moment: number): number => edges.indexOf(moment) / (edges.length - 1);
    const calls = shown.map((one): CallView => {
      const { ending } = one;
      const later = ending ? `still in flight; it ends in step ${ending.step}` : "no answer";
      const { result, outcome } = ending?.step === step ? ending : { result: later, outcome: "unanswered" as const };
      const span = { from: placeOf(one.from), to: placeOf(endOf(one)) };
      return {
        step: one.step,
        text: one.text,
        result,
        outcome: one.start.key === culprit ? "culprit" : outcome,
        ...span,
      };
    });
    const notes = [...deeds].map(([deed, names]) => (names.length > 0 ? `${deed} ${listed(names)}` : deed));
    const waiting = new Set(told.filter((one) => endOf(one) === Infinity).map(({ start }) => start.name));
    if (waiting.size > 0) notes.push(`in flight: ${[...waiting].join(", ")}`);
    return { calls, earlierCalls: relevant.length - shown.length, note: notes.join("; ") };
  }

  private describe({ name, call }: Start): string {
    if (call && "handles" in call) return `${name} ${listed(this.names.ofHandles(call.handles))}${termsOf(call)}`;
    if (call?.op === "revive") return `${name} ${call.ids ? listed(call.ids) || "none" : "all"}`;
    if (call?.op === "browse") return `${name} the ${call.from} messages`;
    if (call?.op === "fetch" && (call.max ?? 1) > 1) return `${name} up to ${call.max}`;
    if (call?.op !== "publish") return name;
    const names = this.names.ofPublished(call.messages);
    const which = names.includes(null) || names.length === 0 ? counted(names.length, "message") : listed(names);
    return `${name} ${which}${termsOf(call.messages[0] ?? {})}`;
  }

  private succeed(call: spec.Call, { ids, received = [], purged, revived = 0 }: spec.Answer): string {
    const { names } = this;
    const deed = call.op === "requeue" && call.delayMs ? "delayed" : (DEEDS[call.op] ?? call.op);
    if (call.op === "publish") {
      const published = names.ofPublished(call.messages, ids);
      this.did(deed, published);
      return ids?.length ? `confirmed as ${listed(published)}` : "confirmed";
    }
    if (call.op === "purge") return this.did(purged === undefined ? "purged" : `purged ${counted(purged, "message")}`);
    if (call.op === "revive") {
      if (!call.ids?.length) return this.did(`revived ${counted(revived, "message")}`);
      return `${this.did("revived", call.ids)} ${listed(call.ids)}`;
    }
    if (call.op === "browse") return this.did(`showed ${listed(received.map(({ id }) => id ?? null)) || "nothing"}`);
    if (call.op === "fetch") {
      if (received.length === 0) return "gave nothing";
      const verb = received[0]?.body ? deed : "reported as damaged:";
      const given = received.map((one) => names.ofReceived(one));
      return `${this.did(verb, given)} ${listed(given)}`;
    }
    if (!("handles" in call)) return "done";
    const settled = names.ofHandles(call.handles);
    if (call.op === "ack") for (const name of settled) names.acked.add(name);
    this.did(deed, settled);
    return "done";
  }

  private did(deed: string, names: readonly Name[] = []): string {
    const { deeds } = this.current;
    const all = deeds.get(deed) ?? [];
    for (const name of names) all.push(name);
    deeds.set(deed, all);
    this.names.note(this.steps.length, deed, names);
    return deed;
  }

  private finish(told: Told, result: string, outcome: CallView["outcome"], at: number = this.tick()): void {
    told.ending = { step: this.steps.length, at, result, outcome };
    this.inFlight.delete(told.start.key);
    if (told.step < this.steps.length && !this.current.told.includes(told)) this.current.told.unshift(told);
  }

  private tick(): number {
    this.current.end = ++this.now;
    return this.now;
  }
}

function termsOf({
  delayMs,
  ttlMs,
  reason,
}: Partial<Pick<spec.Message, "delayMs" | "ttlMs"> & { reason: string }>): string {
  const terms = [
    delayMs && `due in ${number(delayMs)} ms`,
    ttlMs && `expiring in ${number(ttlMs)} ms`,
    reason && `for ${quoted(reason)}`,
  ];
  return terms.map((term) => (term ? `, ${term}` : "")).join("");
}
