// Turns the engine's calls into the events of a history. What a failed call means depends on the disk's `Trouble`.
import type { spec } from "../../../model/index.js";
import type { Call, Checker } from "../../history/index.js";
import { type EngineCall, isPending } from "../../promises/calls.js";
import { isTroubled, type Trouble } from "../../promises/observation.js";

export interface LogEntry {
  readonly call: EngineCall;
  readonly isEnd: boolean;
}

export function passTime(checker: Checker, clock: spec.Span | undefined, writes = false): void {
  checker.add({ kind: "start", key: -1, call: { op: "time", writes } });
  checker.add({ kind: "end", key: -1, outcome: "done", clock });
}

/**
 * Adds the logged calls to `checker`. With `isCutOff` the process is about to stop. Otherwise only takes may be in
 * flight, and they have taken nothing. `clock` spans the wall clock's readings since the log began.
 */
export function feed(
  checker: Checker,
  log: readonly LogEntry[],
  trouble: Trouble,
  clock: spec.Span,
  isCutOff: boolean,
): void {
  const inFlight = new Map<EngineCall, number>();
  const end = (key: number, call: EngineCall): void => {
    const { outcome, ids, received, mayBeShort, purged, revived } = answerOf(call, trouble);
    checker.add({ kind: "end", key, outcome, ids, received, mayBeShort, purged, revived, clock });
  };
  for (let key = 0; key < log.length; key++) {
    const { call, isEnd } = log[key] as LogEntry;
    const asked = isEnd ? undefined : callOf(call);
    if (asked && (isCutOff || !isPending(call))) {
      inFlight.set(call, key);
      checker.add({
        kind: "start",
        key,
        call: asked.op === "browse" ? { ...asked, mayMove: movedDuring(log, key) } : asked,
      });
    } else if (inFlight.has(call)) {
      end(inFlight.get(call) as number, call);
      inFlight.delete(call);
    }
  }
  for (const [call, key] of inFlight) end(key, call);
  if (checker.states.some(({ isTimed }) => isTimed)) passTime(checker, clock);
}

/** The messages that other calls may move while the one that starts at `log[start]` is in flight. */
function movedDuring(log: readonly LogEntry[], start: number): ((id: number) => boolean) | undefined {
  const end = log.findLastIndex(({ call }) => call === log[start]?.call);
  const moved = new Set<number>();
  for (const [at, { call, isEnd }] of log.entries()) {
    const overlaps = call.kind === "take" ? isEnd && at > start : !isEnd && at > start && at < end;
    if (!overlaps) continue;
    if (call.kind === "purge" || (call.kind === "fetch" && isPending(call))) return () => true;
    if (call.kind === "fetch" || call.kind === "take") for (const { id } of call.value ?? []) moved.add(id);
    else if (call.kind === "revive") for (const id of call.revivedIds) moved.add(id);
    else if ("ids" in call) for (const id of call.ids) moved.add(id);
  }
  return moved.size > 0 ? (id) => moved.has(id) : undefined;
}

export function callOf(call: EngineCall): Call | undefined {
  switch (call.kind) {
    case "publish":
      return { op: "publish", messages: call.messages };
    case "fetch":
    case "take":
      return { op: "fetch", max: call.max, maxBytes: call.maxBytes, waits: call.kind === "take" };
    case "ack":
    case "requeue":
      return { op: call.kind, handles: call.ids, delayMs: call.delayMs };
    case "bury":
      return { op: "bury", handles: call.ids, reason: call.reason };
    case "revive":
      return { op: "revive", ids: call.ids };
    case "browse":
      return { op: "browse", from: call.from };
    case "purge":
      return { op: "purge" };
    case "flush":
    case "close":
      return { op: "flush" };
    case "squeeze":
      return undefined;
  }
}

export function answerOf(call: EngineCall, trouble: Trouble): spec.Answer {
  const hasTrouble = isTroubled(trouble);
  // On a failing disk, a call that is cut off may have been about to fail.
  const unanswered = { outcome: hasTrouble ? "failed" : call.error ? "refused" : "cutOff" } as const;
  switch (call.kind) {
    case "publish":
      if (call.isTooLarge) return { outcome: "refused" };
      return call.value ? { outcome: "done", ids: call.value } : unanswered;
    case "fetch":
    case "take":
      if (call.error || (call.kind === "take" && call.value?.length === 0)) return { outcome: "refused" };
      if (!call.value) return { outcome: "cutOff" };
      return { outcome: "done", received: call.value, mayBeShort: hasTrouble || call.kind === "take" };
    case "purge":
      if (call.value === undefined) return unanswered;
      return { outcome: "done", purged: trouble.isDamaged ? undefined : call.value };
    case "browse":
      return call.value ? { outcome: "done", received: call.value } : { outcome: "refused" };
    case "revive":
      return { outcome: "done", revived: trouble.isDamaged ? undefined : call.value };
    case "bury":
    case "requeue":
      // These always take effect: only the paging that follows them can fail.
      return { outcome: "done" };
    default:
      return { outcome: call.value ? "done" : "refused" };
  }
}
