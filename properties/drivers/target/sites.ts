// Finds the writes and syncs of a recorded run, so that another run can inject a fault at each.
import type { SystemCall } from "../../disk/recorded/strace-log.js";
import type { Site } from "../../trace/generate/target-faults.js";
import type { Entry } from "./session.js";

/** A change's text without the sizes, numbers and random names that differ between like changes. */
export const shapeOf = (text: string): string => text.replace(/[a-z]*\d[a-z\d]*|\b[a-f]{4,}\b/gi, "");

/** Follows one process, and adds the first site of each shape to `found`. */
export class Sites {
  #inFlight = 0;
  /** The steps that are under way, or were last. */
  #steps = { from: -1, to: -1 };
  #call: Entry["call"];
  /** The shapes of the changes since a call last started, the latest last. */
  readonly #changes = new Set<string>();
  #mainThread: number | undefined;
  readonly #passed = new Map<string, number>();

  constructor(private readonly found: Map<string, Site>) {}

  onMark({ mark, call, stepIndex }: Entry, thread: number): void {
    this.#mainThread = thread;
    const starts = mark?.startsWith("start");
    if (starts && this.#inFlight === 0 && (stepIndex > this.#steps.to || this.#call === "open")) {
      this.#steps.from = stepIndex;
      this.#passed.delete("write");
    }
    this.#inFlight += starts ? 1 : -1;
    if (!starts) return;
    this.#call = call;
    this.#changes.clear();
    this.#steps.to = Math.max(this.#steps.to, stepIndex);
  }

  onChange(shape: string): void {
    this.#changes.delete(shape);
    this.#changes.add(shape);
  }

  onCall({ name, thread }: SystemCall, path: string): void {
    const kind = name === "fsync" || name === "fdatasync" ? name : "write";
    // strace counts syncs by thread, and a run with such a fault has one thread in Node's pool.
    const isMain = thread === this.#mainThread;
    const counter = kind === "write" ? kind : `${kind} ${isMain}`;
    const after = this.#passed.get(counter) ?? 0;
    this.#passed.set(counter, after + 1);
    const strikesSooner = (this.#passed.get(`${kind} ${!isMain}`) ?? 0) > after;
    // Skip writes in an open, since a write fault does not carry over to a new process, and syncs in a close, since the
    // queue must not be reopened after a failed sync.
    const isOutOfReach = kind === "write" ? this.#call === "open" : this.#call === "close";
    // Overlapping calls give endless different contexts, so they all share one.
    const context = this.#steps.to > this.#steps.from ? "overlap" : [this.#call, ...this.#changes];
    const shape = `${context}: ${kind} of ${shapeOf(path)}`;
    if (strikesSooner || isOutOfReach || this.found.has(shape)) return;
    this.found.set(shape, { shape, kind, after, ...this.#steps });
  }
}
