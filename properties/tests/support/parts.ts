// The engine's parts, for the tests of internals.
import { vi } from "vitest";
import { Parts } from "../../../impl/queue/engine.js";
import { Directory } from "../../../impl/files/directory.js";
import { Health } from "../../../impl/files/failures.js";
import { SimulatedMachine } from "../../disk/index.js";
import { simulatedQueue } from "./queues.js";

export const errorWith = (code) => Object.assign(new Error(code), { code });

export function newDirectory(machine = new SimulatedMachine()) {
  return new Directory(machine.spawn(), "/", new Health(), 0);
}

/** As `simulatedQueue`, with the parts behind the queue, and the errors that `onError` has heard. */
export async function dissectedQueue(options = {}) {
  const heard = [];
  const built = vi.spyOn(Parts.prototype, "setMemoryLimit");
  try {
    const opened = await simulatedQueue({ onError: (error) => heard.push(error), ...options });
    return { ...opened, heard, parts: built.mock.contexts[0] };
  } finally {
    built.mockRestore();
  }
}

/** Calls `action` once, as the first operation that `isMoment` picks is in flight. */
export function at(machine, isMoment, action) {
  machine.watch((operation) => {
    if (!isMoment(operation)) return;
    machine.watch(undefined);
    action();
  });
}

/** Picks the operations of a kind on files of a kind. */
export const on = (fileKind, kind) => (operation) => operation.kind === kind && operation.path.endsWith(`.${fileKind}`);
