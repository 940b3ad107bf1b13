// What a step does, for the steps whose calls do not say it.
import type { Fault } from "../../disk/faults.js";
import type { Step } from "../../trace/schema.js";
import { bytes, counted, number } from "./browser/format.js";

const FAULTS: Readonly<Record<Fault["kind"], string>> = {
  full: "the disk fills",
  failedWrite: "a write fails",
  refusedWrite: "a write finds no room, even if it overwrites",
  failedSync: "a sync fails, and drops the data that it was to write",
  failedRead: "a read fails",
  shortWrite: "a write is cut short",
  shortRead: "a read is cut short",
  flippedRead: "a read gives one wrong bit",
  tooManyFiles: "an open finds no file descriptor left",
  failedCall: "a disk operation fails",
};

const ON_ENGINE: Readonly<Partial<Record<Step["op"], string>>> = {
  flush: "A flush makes every earlier call durable.",
  revive: "A revived message is ready again, at its old place, with no attempts.",
  stall: "One disk operation will be held back until nothing else can move.",
  poll: "A call that changes nothing is awaited in a loop. The event loop must still get a turn.",
  abort: "Aborts a waiting fetch or consumer, if there is one.",
  openAgain: "A second process tries to open the queue, and must be refused.",
  misuse: "A call is made with a bad argument. It must be refused, and change nothing.",
  damage: "The queue is closed, a file is damaged, and the queue is opened again.",
};

export const crashName = (by: "kill" | "power"): string => (by === "kill" ? "A kill" : "A power loss");

export const afterOperations = (count: number): string =>
  count === 0 ? "at the next disk operation" : `after ${counted(count, "more disk operation")}`;

/** `note` is the driver's. `hasCalls` says whether the step made any. */
export function purposeOf(
  step: Step | undefined,
  isTarget: boolean,
  note: string,
  hasCalls: boolean,
): string | undefined {
  if (step === undefined) {
    return isTarget
      ? "After the last step, every message that is left is fetched and checked."
      : "After the last step come a flush, a requeue, a restart, a drain and a close, checked like any step.";
  }
  if (["ack", "requeue", "bury"].includes(step.op) && !hasCalls) return "No message is unacked, so no call is made.";
  if (step.op === "heal") return "Every fault is disarmed, and a full disk has room again.";
  if (step.op === "wait") return `${step.ms} ms pass.`;
  if (isTarget) {
    if (step.op === "fault" && !note.startsWith("skipped")) return note && `A fault is armed: ${note}.`;
    if (step.op === "advance") return "The next call starts part of the way through the calls in flight.";
    if (note.includes("kill armed")) return "A kill is armed, to strike inside a later call.";
    return note.startsWith("skipped") ? "A target has no such step, so it is skipped." : undefined;
  }
  if (step.op === "clock")
    return `The wall clock jumps ${step.jumpMs < 0 ? "back" : "ahead"} by ${number(Math.abs(step.jumpMs))} ms.`;
  if (step.op === "advance") return `Up to ${counted(step.operations, "disk operation")} may finish.`;
  if (step.op === "crash" && step.after !== undefined) {
    return `${crashName(step.by ?? "power")} is armed, to strike ${afterOperations(step.after)}.`;
  }
  if (step.op !== "fault") return ON_ENGINE[step.op];
  const { kind, after = 0, times = 1, roomBytes = 0 } = step;
  const room = kind === "full" ? `, with ${bytes(roomBytes)} left` : "";
  const when = after > 0 ? `${afterOperations(after)}, ` : "";
  return `A fault is armed: ${when}${FAULTS[kind]}${room}${times > 1 ? `, ${times} times` : ""}.`;
}
