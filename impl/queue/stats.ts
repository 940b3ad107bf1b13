import type { QueueStats } from "../types.js";
import type { Engine } from "./engine.js";

/** `queuedBytes` are those of publishes that wait for their turn. */
export function statsOf({ lanes, held, pager, store, ready }: Engine, queuedBytes: number): QueueStats {
  const { q1, q2, delta, q3, q4, alphas, betas } = lanes;
  const returned = held.returnedStates;
  return {
    ready,
    unacked: held.unacked,
    heldInRam: held.inRam,
    memoryBytes: pager.memoryBytes,
    pendingBytes: store.pendingBytes + queuedBytes,
    diskBytes: store.diskBytes,
    files: store.files,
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
      returned: held.returned.all.length,
    },
  };
}
