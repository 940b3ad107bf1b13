import type { QueueStats } from "../types.js";
import { stampedAt } from "./delivery.js";
import type { Engine } from "./engine.js";

/** `queuedBytes` are those of publishes that wait for their turn. */
export function statsOf(engine: Engine, queuedBytes: number): QueueStats {
  const { lanes, held, pager, store, totals } = engine;
  const { q1, q2, delta, q3, q4, alphas, betas } = lanes;
  const returned = held.returnedStates;
  const head = engine.head();
  return {
    ready: engine.ready,
    unacked: held.unacked,
    delayed: held.delayed.size,
    dead: held.buried.size,
    oldestAgeMs: head === undefined ? 0 : Math.max(0, engine.clock.wallMs() - stampedAt(head.stamp, engine)),
    published: totals.published,
    delivered: totals.delivered,
    acked: totals.acked,
    requeued: totals.requeued,
    buried: totals.buried,
    revived: totals.revived,
    purged: totals.purged,
    expired: totals.expired,
    heldInRam: held.bodies.count,
    memoryBytes: pager.memoryBytes,
    pendingBytes: store.usage.pendingBytes + queuedBytes,
    diskBytes: store.usage.diskBytes,
    files: store.usage.files,
    states: {
      alpha: alphas + returned.alpha,
      beta: betas + returned.beta,
      gamma: q2.messages + q3.messages - betas + returned.gamma,
      delta: delta.messages,
    },
    lanes: {
      q1: q1.messages,
      q2: q2.messages,
      delta: delta.messages,
      q3: q3.messages,
      q4: q4.messages,
      returned: held.returned.size,
    },
  };
}
