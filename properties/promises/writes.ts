// A transient message that fits in memory costs no I/O. Publishes in flight together share one sync, or a few when a
// new file starts. Paging writes a body at most once.
import { mayDoUpkeep, mayMakeRoom } from "./disk.js";
import { type Check, type Goals, includes, isTroubled, type Observation, publishesIn } from "./observation.js";
import { requireAtMost, requireEqual } from "./violation.js";

export const WRITES = {
  transientIsFree: "Writes: a transient message that fits in memory costs no I/O",
  sharedSync: "Writes: publishes in flight together share one sync",
  firstDelivery: "Writes: a first delivery in a healthy process waits for no write",
  writtenOnce: "Writes: paging writes a body at most once",
} as const;

/** Starting a new file may take four: to prefill it, for its data, for its directory, and for an index. */
const SYNCS_PER_FILE_CHANGE = 4;

const fitsInMemory = ({ lockstep }: Observation): boolean => lockstep?.retraced?.hasPaged === false;
const onlyPublishes = (seen: Observation): boolean =>
  seen.calls.length > 0 && publishesIn(seen).length === seen.calls.length;

/** For one open queue. Unless it `isNew`, it may have upkeep to do. */
export function writesCheck(isNew: boolean): Check {
  let hasNeededDisk = !isNew;
  return (seen) => {
    const { calls, io } = seen;
    const isCountable = !isTroubled(seen.trouble) && !seen.wasStruck && !mayMakeRoom(seen);
    const isPersistent = publishesIn(seen).some(({ messages }) => messages[0]?.persistent);
    hasNeededDisk ||= !isCountable || !fitsInMemory(seen) || isPersistent || includes(seen, "purge");
    if (!isCountable) return;

    const isAlone = io.timersFired + seen.delivered.length + seen.aborts === 0;
    if (!hasNeededDisk || (fitsInMemory(seen) && onlyPublishes(seen) && !isPersistent && isAlone)) {
      requireEqual(WRITES.transientIsFree, "disk operations", 0, io.operations);
    }
    if (mayDoUpkeep(seen)) return;
    requireEqual(WRITES.writtenOnce, "bodies written a second time", 0, io.rewrites);
    const isFirst = !seen.afterCrash && seen.delivered.every(({ attempts }) => attempts === 1);
    if (isFirst && calls.length === 1 && includes(seen, "fetch"))
      requireEqual(WRITES.firstDelivery, "syncs", 0, io.syncs);
    // A consumer that reads between two publishes makes the second wait its turn.
    if (fitsInMemory(seen) && onlyPublishes(seen) && seen.isOneTurn && io.reads === 0) {
      const what = `syncs for ${calls.length} calls, with ${io.fileChanges} files created or removed`;
      // A consumer that is served meanwhile may have to wait for its attempt to be recorded.
      const attemptSyncs = isFirst ? 0 : seen.delivered.length;
      requireAtMost(WRITES.sharedSync, what, 1 + attemptSyncs + SYNCS_PER_FILE_CHANGE * io.fileChanges, io.syncs);
    }
  };
}

export const WRITES_GOALS: Goals = {
  "a transient message kept off the disk": ({ published, io }) => published.length > 0 && io.operations === 0,
  "acks sharing a publish's sync": (seen) =>
    includes(seen, "ack") && includes(seen, "flush") && seen.published.length > 0 && seen.io.syncs === 1,
  "a write begun ahead": ({ io }) => io.writesAhead > 0,
  "publishes sharing a sync": (seen) => onlyPublishes(seen) && seen.calls.length > 1 && seen.io.syncs === 1,
};
