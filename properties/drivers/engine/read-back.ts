// Learns what a recovery finds by draining a copy, which leaves the queue under test undisturbed.
// The copy's wall clock is set back to 0, so that no message is expired and each due time can be seen.
import { posix, relative } from "node:path";
import { type Disk, openQueue } from "../../../impl/index.js";
import { type Crash, exportDirectory, Hang, SimulatedMachine } from "../../disk/index.js";
import type { Delivered } from "../../promises/calls.js";
import { DURABILITY } from "../../promises/durability.js";
import { describeError, FAULTS, hasCode } from "../../promises/faults.js";
import { Violation } from "../../promises/violation.js";
import { TRACE_LIMITS, type TraceOptions } from "../../trace/schema.js";
import { Refused } from "./harm.js";
import { type Machine, RealMachine } from "./real-machine.js";
import { browseAll, damagedOf, deliveredOf } from "./shown.js";

/** Two levels deep, so that the engine has a parent to create and sync. */
export const SIMULATED_DIRECTORY = "/data/queue";

export interface ReadBackSettings {
  readonly options: TraceOptions;
  readonly isDamaged?: boolean;
  /** An index and the log that it could be rebuilt from may both be damaged. */
  readonly hasOlderHarm?: boolean;
  readonly onOpened?: () => void;
}

/** What `crash` would leave, on a disk that is not full. */
export function healedImage(machine: SimulatedMachine, crash: Crash): SimulatedMachine {
  const image = machine.image(crash);
  image.heal();
  return image;
}

/** A simulated machine with the same files and cache, and a disk that works. No process may be running. */
export function copyOf(machine: Machine, directory: string): SimulatedMachine {
  if (machine instanceof SimulatedMachine) return healedImage(machine, { by: "kill", seed: 0 });
  const copy = new SimulatedMachine();
  for (const { path } of machine.files()) {
    copy.replaceFile(posix.join(SIMULATED_DIRECTORY, relative(directory, path)), machine.readFile(path));
  }
  return copy;
}

export function readBack(copy: SimulatedMachine, settings: ReadBackSettings): Promise<Delivered[]> {
  copy.wallMs = 0;
  return copy.settle(fetchAll(copy.spawn(), SIMULATED_DIRECTORY, settings)).catch((error: unknown) => {
    if (error instanceof Violation || error instanceof Refused) throw error;
    if (error instanceof Hang)
      throw new Violation(FAULTS.noHang, "the recovery ends, and the queue drains", error.message);
    throw new Violation(FAULTS.noEscape, "a callback returns", describeError(error));
  });
}

export async function readBackOnRealDisk(copy: SimulatedMachine, settings: ReadBackSettings): Promise<Delivered[]> {
  const real = new RealMachine();
  real.wallMs = 0;
  try {
    await exportDirectory(copy, SIMULATED_DIRECTORY, real.directory);
    const found = fetchAll(real.spawn(), real.directory, settings);
    const hang = async (): Promise<never> => {
      await real.idle();
      throw new Violation(FAULTS.noHang, "the copy on the real disk drains", "a promise is pending on an idle disk");
    };
    return await Promise.race([found, hang()]);
  } finally {
    await real.dispose();
  }
}

async function fetchAll(disk: Disk, directory: string, settings: ReadBackSettings): Promise<Delivered[]> {
  const queue = await openQueue(directory, { disk, ...settings.options }).catch((error: unknown) => {
    throw new Violation(DURABILITY.opens, "the open succeeds", describeError(error));
  });
  settings.onOpened?.();
  const damagedIds = (error: unknown): Delivered[] => {
    if (error instanceof Violation) throw error;
    if (settings.isDamaged && hasCode(error, "CORRUPT") && error.ids?.length) return error.ids.map(damagedOf);
    if (settings.hasOlderHarm && hasCode(error, "CORRUPT")) throw new Refused();
    throw new Violation(DURABILITY.survives, "every recovered message can be fetched", describeError(error));
  };
  const parked: Delivered[] = [];
  for (const state of ["delayed", "dead"] as const) {
    if (queue.stats()[state] === 0) continue;
    await browseAll(queue, state, parked).catch((error: unknown) => {
      for (const one of damagedIds(error)) parked.push({ ...one, state });
    });
  }
  parked.sort((a, b) => b.id - a.id);
  const found: Delivered[] = [];
  // No trace publishes more, so a queue that never runs dry has repeated itself by then.
  while (found.length <= TRACE_LIMITS.messages) {
    const batch = await queue.fetchBatch(TRACE_LIMITS.messages).then((all) => all.map(deliveredOf), damagedIds);
    if (batch.length === 0) break;
    for (const delivered of batch) {
      while ((parked.at(-1)?.id ?? Infinity) < delivered.id) found.push(parked.pop() as Delivered);
      found.push(delivered);
    }
  }
  return found.concat(parked.reverse());
}
