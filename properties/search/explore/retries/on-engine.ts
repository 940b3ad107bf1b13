// Goes breadth first through the states of the spec that delays, deadlines and burial lead to. Each transition is a
// trace, which the engine plays and the spec judges, and which ends with a browse of each state.
import { spec } from "../../../../model/index.js";
import type { Finding, Row } from "../../../drivers/engine/result.js";
import { runTrace } from "../../../drivers/engine/run-trace.js";
import type { Step, Trace } from "../../../trace/schema.js";
import type { Tally } from "../search.js";

export interface EngineRetryBounds {
  readonly messages: number;
  /** The wall clock moves among this many readings, either way. */
  readonly ticks: number;
  readonly depth: number;
}

interface Position {
  readonly steps: readonly Step[];
  readonly tick: number;
  readonly queue: spec.Queue;
}

const TICK_MS = 10_000;
/** More attempts than this are not told apart, which makes the states finite. */
const MOST_ATTEMPTS = 2;
const publish: Step = { op: "publish", size: 16 };
const PUBLISHES: readonly Step[] = [
  publish,
  { ...publish, delayMs: TICK_MS },
  { ...publish, ttlMs: TICK_MS },
  { ...publish, delayMs: TICK_MS, ttlMs: 2 * TICK_MS, persistent: false },
];
const ALWAYS: readonly Step[] = [
  { op: "fetch" },
  { op: "purge" },
  { op: "flush" },
  { op: "restart" },
  { op: "crash", by: "kill" },
  { op: "crash" },
];
const BROWSES = spec.STATES.map((from): Step => ({ op: "browse", from }));

export async function exploreRetriesOnEngine(
  bounds: EngineRetryBounds,
  onProgress?: (tally: Tally) => void,
): Promise<Tally & { readonly finding?: Finding }> {
  let level: Position[] = [{ steps: [], tick: 0, queue: spec.EMPTY }];
  const seen = new Set(level.map(keyOf));
  let [transitions, depth] = [0, 0];
  for (; level.length > 0 && depth < bounds.depth; depth++) {
    const next: Position[] = [];
    for (const from of level) {
      onProgress?.({ states: seen.size, transitions, depth });
      for (const step of stepsFrom(from, bounds)) {
        transitions++;
        const steps = [...from.steps, step];
        const trace: Trace = { version: 1, disk: "simulated", steps: [...steps, ...BROWSES] };
        let queue = spec.EMPTY;
        const onRow = ({ stepIndex, sight }: Row): void => {
          if (stepIndex === from.steps.length) queue = sight?.states[0] ?? queue;
        };
        const { failure, unjudged } = await runTrace(trace, { onRow, isWatched: true });
        if (failure) return { states: seen.size, transitions, depth: depth + 1, finding: { trace, failure } };
        if (unjudged) throw new Error(unjudged[0]?.reason);
        const to = { steps, tick: from.tick + (step.op === "clock" ? step.jumpMs / TICK_MS : 0), queue };
        if (seen.size < seen.add(keyOf(to)).size) next.push(to);
      }
    }
    level = next;
  }
  return { states: seen.size, transitions, depth };
}

/** Acked messages count until a crash can no longer bring them back. */
const trackedIn = (queue: spec.Queue): spec.Entry[] =>
  spec.liveEntries(queue).concat(spec.tree.values(queue.acked).map(({ entry }) => entry));

function stepsFrom({ tick, queue }: Position, { messages, ticks }: EngineRetryBounds): Step[] {
  const steps = [...(trackedIn(queue).length < messages ? PUBLISHES : []), ...ALWAYS];
  for (let nth = 0; nth < spec.tree.sizeOf(queue.unacked); nth++) {
    steps.push(
      { op: "ack", nth },
      { op: "requeue", nth },
      { op: "requeue", nth, delayMs: TICK_MS },
      { op: "bury", nth },
    );
  }
  for (let nth = 0; nth < spec.tree.sizeOf(queue.dead); nth++) steps.push({ op: "revive", nth });
  if (tick + 1 < ticks) steps.push({ op: "clock", jumpMs: TICK_MS });
  if (tick > 0) steps.push({ op: "clock", jumpMs: -TICK_MS });
  return steps;
}

/** The same for positions that differ only in ids, and in which changes a crash may undo. */
function keyOf({ tick, queue }: Position): string {
  const [unacked, live] = [spec.unackedEntries(queue), spec.liveEntries(queue)];
  const describe = (entry: spec.Entry): unknown[] => {
    const { message, standing, changes, mayBeDropped } = entry;
    return [
      [unacked.includes(entry), live.includes(entry), standing.reason, mayBeDropped],
      [message.persistent, message.delayMs, spec.deadlineOf(entry)?.from, standing.due?.from, standing.mayBeDue],
      [Math.min(standing.most, MOST_ATTEMPTS), changes !== undefined && changes.at >= queue.flushedAt],
    ];
  };
  const entries = trackedIn(queue).sort((a, b) => a.message.serial - b.message.serial);
  return JSON.stringify([tick, entries.map(describe)]);
}
