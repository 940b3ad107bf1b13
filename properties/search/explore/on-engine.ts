// From model to engine: a breadth-first search whose every transition is a trace, run on the engine beside the model.
// It reaches each model state that the engine's paging policy can, and takes every step from there.
import * as model from "../../../model/index.js";
import type { Finding, Row } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import type { Step, Trace } from "../../trace/schema.js";
import { type Bounds, trackedCount } from "./actions.js";
import { Encoding } from "./encoding.js";
import type { Tally } from "./search.js";

export interface EngineBounds extends Bounds {
  /** Transitions from the empty queue; may be `Infinity`. */
  readonly depth: number;
}

export interface EngineExploration extends Tally {
  /** More than the transitions, because several limits or crashes may lead to one state. */
  readonly traces: number;
  readonly unreached: readonly model.Handover[];
  readonly finding?: Finding | undefined;
}

const BODY_BYTES = 600;
const ROOMY_BYTES = 2 ** 20;
/** Ids may jump at an open, so only a publish shows which index page the next message joins. */
const REVEAL_NEXT_ID: Step = { op: "publish", size: 1, persistent: false };

/** A model state, and the first way that was found to bring the engine there. */
interface Reached {
  readonly key: string;
  readonly steps: readonly Step[];
  readonly queue: model.Queue;
  readonly memoryBytes: number;
  readonly crashesLeft: number;
}

class Broken extends Error {
  constructor(readonly finding: Finding) {
    super(finding.failure.promise);
  }
}

export async function exploreOnEngine(
  bounds: EngineBounds,
  onProgress?: (tally: Tally) => void,
): Promise<EngineExploration> {
  const driver = new Driver(bounds);
  const seen = new Set<string>();
  let transitions = 0;
  let depth = 0;
  let finding: Finding | undefined;
  try {
    let frontier = [await driver.reach([{ op: "flush" }], bounds.crashes)];
    for (const { key } of frontier) seen.add(key);
    while (frontier.length > 0 && depth < bounds.depth) {
      const found: Reached[] = [];
      for (const from of frontier) {
        const successors = await driver.successors(from);
        transitions += successors.length;
        for (const to of successors) if (seen.size < seen.add(to.key).size) found.push(to);
        onProgress?.({ states: seen.size, transitions, depth });
      }
      frontier = found;
      if (found.length > 0) depth++;
    }
  } catch (error) {
    if (!(error instanceof Broken)) throw error;
    finding = error.finding;
  }
  return { states: seen.size, transitions, depth, traces: driver.traces, unreached: [...driver.unreached], finding };
}

class Driver {
  traces = 0;
  readonly unreached = new Set(model.HANDOVERS);
  private readonly encoding: Encoding;

  constructor(private readonly bounds: EngineBounds) {
    this.encoding = new Encoding(bounds);
  }

  /** One for each transition of the model that the engine can take from here. */
  async successors(from: Reached): Promise<Reached[]> {
    const { steps, queue, crashesLeft } = from;
    const successors: Reached[] = [];
    for (const call of this.callsIn(queue)) successors.push(await this.reach([...steps, call], crashesLeft));

    const hardest = await this.squeeze(from, 0);
    const squeezed = [hardest, ...(await this.squeezesBetween(from, [0, hardest], [from.memoryBytes, from]))];
    successors.push(...distinct(squeezed).filter(({ key }) => key !== from.key));

    const crashed: Reached[] = [];
    for (const by of crashesLeft > 0 ? (["power", "kill"] as const) : []) {
      crashed.push(await this.reach([...steps, { op: "crash", by }], crashesLeft - 1));
    }
    return [...successors, ...distinct(crashed)];
  }

  private callsIn(queue: model.Queue): Step[] {
    const sizes =
      trackedCount(queue) === this.bounds.messages ? [] : [BODY_BYTES, ...(this.bounds.emptyBodies ? [0] : [])];
    return [
      ...sizes.flatMap((size) => [true, false].map((persistent): Step => ({ op: "publish", size, persistent }))),
      { op: "fetch" },
      ...queue.unacked.flatMap((_, nth): Step[] => [
        { op: "ack", nth },
        { op: "requeue", nth },
      ]),
      { op: "purge" },
      { op: "flush" },
      { op: "restart" },
    ];
  }

  /**
   * Bisects the memory limits. A lower one never pages less, so no outcome lies between two that are one move apart.
   */
  private async squeezesBetween(from: Reached, low: [number, Reached], high: [number, Reached]): Promise<Reached[]> {
    if (high[0] - low[0] <= 1 || movesBetween(low[1].queue, high[1].queue) <= 1) return [];
    const bytes = Math.floor((low[0] + high[0]) / 2);
    const middle = await this.squeeze(from, bytes);
    const below = await this.squeezesBetween(from, low, [bytes, middle]);
    return [...below, middle, ...(await this.squeezesBetween(from, [bytes, middle], high))];
  }

  /** The limit is lifted again, so that the model's state alone decides what can happen next. */
  private squeeze({ steps, crashesLeft }: Reached, bytes: number): Promise<Reached> {
    return this.reach([...steps, { op: "squeeze", bytes }, { op: "squeeze", bytes: ROOMY_BYTES }], crashesLeft);
  }

  async reach(steps: readonly Step[], crashesLeft: number): Promise<Reached> {
    const options = {
      pageEntries: this.bounds.pageEntries,
      memoryLimit: ROOMY_BYTES,
      readAheadBytes: 0,
      segmentBytes: 4096,
    };
    const trace: Trace = { version: 1, disk: "simulated", options, steps: [...steps, REVEAL_NEXT_ID] };
    const rows: Row[] = [];
    const { failure, unjudged } = await runTrace(trace, { onRow: (row) => void rows.push(row) });
    this.traces++;
    if (failure) throw new Broken({ trace, failure });
    if (unjudged) throw new Error(unjudged[0]?.reason);

    const [last, revealing] = rows.slice(-2);
    const nextId = revealing?.model && model.ready(revealing.model).at(-1)?.id;
    if (last?.model === undefined || last.stats === undefined || nextId === undefined) {
      throw new Error(`the runner lost the model's lanes in ${JSON.stringify(trace)}`);
    }
    for (const { handovers } of rows.slice(0, -1)) for (const handover of handovers) this.unreached.delete(handover);
    const queue = crashesLeft === 0 ? model.flush(last.model).next : last.model;
    const key = this.encoding.encode({ queue, nextId, crashesLeft }).join();
    return { key, steps, queue, memoryBytes: last.stats.memoryBytes, crashesLeft };
  }
}

function distinct(states: readonly Reached[]): Reached[] {
  return [...new Map(states.map((state) => [state.key, state])).values()];
}

function movesBetween(one: model.Queue, other: model.Queue): number {
  const apart = (count: (queue: model.Queue) => number): number => Math.abs(count(one) - count(other));
  return (
    apart((queue) => model.heldInRam(queue).length) +
    apart(({ q1, q4 }) => q1.length + q4.length) +
    apart(({ delta }) => delta.length)
  );
}
