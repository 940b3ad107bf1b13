// The read and write promises, in operations counted at the disk interface.
import { requireAtMost, requireEqual } from "../drivers/engine/promises.js";
import { isNearDiskLimit } from "./disk.js";
import { includes, type Observation } from "./observation.js";

/** A file that rolls may be filled in advance, synced, named in its directory, and have an index written. */
const SYNCS_PER_FILE_CHANGE = 4;

/** What the lockstep made of a step. */
export interface Retraced {
  /** The model was in lockstep throughout, so its reads are the engine's due. */
  readonly isExact: boolean;
  readonly hasPaged: boolean;
}

/** Lives as long as one open queue. */
export class IoInvariants {
  /** Reads that the model has allowed since the open and the engine has not made. */
  private readsSaved = 0;
  /** Nothing since the open has needed the disk. */
  private isUntouched: boolean;

  constructor(recovered: number) {
    this.isUntouched = recovered === 0;
  }

  /** Gives the reads that this step saved. */
  check(seen: Observation, retraced: Retraced): number {
    // Upkeep such as compaction may read and write as it needs: to make room for a publish, on a timer or in a flush.
    const makesRoom = includes(seen, "publish") && isNearDiskLimit(seen);
    if (makesRoom) this.isUntouched = false;
    else this.checkTransients(seen, retraced);
    if (makesRoom || seen.aborts > 0 || seen.io.timersFired > 0 || includes(seen, "flush")) {
      this.readsSaved += 2 * (seen.effects.delivered.length + seen.aborts);
      return 0;
    }
    requireEqual("writtenOnce", "bodies written a second time", 0, seen.io.rewrites);
    if (retraced.isExact && !retraced.hasPaged) checkSharedSync(seen);
    return this.checkReads(seen, retraced);
  }

  /** For a step whose costs cannot be judged, such as one with a short read. */
  excuse(deliveries: number): void {
    this.readsSaved += 2 * deliveries;
    this.isUntouched = false;
  }

  private checkReads(seen: Observation, { isExact }: Retraced): number {
    const { effects, io, settings, before } = seen;
    const deliveries = effects.delivered.length;
    if (deliveries === 0) requireEqual("reads", "reads in a step that delivers nothing", 0, io.reads);
    if (!isExact) {
      this.excuse(deliveries);
      return 0;
    }
    const { body, index } = effects.reads;
    const due = body + index;
    const probes = sizeProbes(seen);
    const what = `reads (${body} of bodies, ${index} of index pages)`;
    if (settings.readAheadBytes > 0) {
      requireAtMost("reads", `${what}, with ${this.readsSaved} saved before`, due + probes + this.readsSaved, io.reads);
      this.readsSaved += due + probes - io.reads;
    } else if (
      deliveries === 1 &&
      probes === 0 &&
      seen.calls.length <= 1 &&
      effects.published.length === 0 &&
      !before.pendingBytes
    ) {
      requireEqual("reads", what, due, io.reads);
    } else requireAtMost("reads", what, due + probes, io.reads);
    return Math.max(due - io.reads, 0);
  }

  private checkTransients(seen: Observation, { isExact, hasPaged }: Retraced): void {
    const { calls, io } = seen;
    const isTransient = calls.map((call) => call.kind === "publish" && !call.messages[0]?.persistent);
    const publishesPersistent = calls.some((call, at) => call.kind === "publish" && !isTransient[at]);
    const isAlone = io.timersFired + seen.effects.delivered.length + seen.aborts === 0;
    const fits = isExact && !hasPaged;
    if (!fits || publishesPersistent || includes(seen, "purge")) this.isUntouched = false;
    const onlyPublishesTransient = calls.length > 0 && isTransient.every(Boolean) && isAlone;
    if (this.isUntouched || (fits && onlyPublishesTransient)) {
      requireEqual("transientIsFree", "disk operations", 0, io.operations);
    }
  }
}

/** An index need not hold sizes, so a batch that stops at `maxBytes` may have read the body that did not fit. */
function sizeProbes({ calls, stats }: Observation): number {
  return calls.filter((call, at) => {
    const isCutShort = call.kind === "fetch" && Number.isFinite(call.maxBytes) && (call.value?.length ?? 0) < call.max;
    return isCutShort && (stats.ready > 0 || at < calls.length - 1);
  }).length;
}

function checkSharedSync({ calls, io, isOneTurn }: Observation): void {
  // A consumer that reads between two publishes makes the second wait its turn.
  if (!isOneTurn || io.reads > 0 || calls.length === 0 || calls.some(({ kind }) => kind !== "publish")) return;
  const what = `syncs for ${calls.length} calls, with ${io.fileChanges} files created or removed`;
  requireAtMost("sharedSync", what, 1 + SYNCS_PER_FILE_CHANGE * io.fileChanges, io.syncs);
}
