import type { Plant } from "../plant.js";

/** Delays, deadlines, burial, headers and lasting attempts. */
export const TIME: readonly Plant[] = [
  {
    name: "time-delay-ends-early",
    about: "a requeued message falls due a millisecond early",
    edits: [["queue/engine.ts", "0) + delayMs : 0", "0) + delayMs - 1 : 0"]],
  },
  {
    name: "time-deadline-is-inclusive",
    about: "a message is still delivered at the millisecond that it expires",
    edits: [["queue/fetch.ts", "deadline <= this.engine", "deadline < this.engine"]],
  },
  {
    name: "time-jump-goes-unseen",
    about: "a waiting consumer sleeps through a jump of the wall clock",
    edits: [["queue/alarm.ts", "const WALL_LOOK_MS = 1000;", "const WALL_LOOK_MS = 2 ** 30;"]],
  },
  {
    name: "time-expired-head-stays",
    about: "only a fetch drops an expired message",
    edits: [["queue/upkeep.ts", "this.expiry.watchHead();", ""]],
  },
  {
    name: "time-due-message-overtakes",
    about: "a message that falls due goes ahead of older ones in the lanes",
    edits: [["queue/engine.ts", " || (run !== undefined && run.id < returned.id) ? run", " ? run"]],
  },
  {
    name: "time-retry-delay-is-not-kept",
    about: "the delay of a requeue reaches the journal only with another change to the message",
    edits: [["lanes/held-set.ts", "this.marks.delay(message, dueAt);", "message.dueAt = dueAt;"]],
  },
  {
    name: "time-burial-is-not-kept",
    about: "a burial reaches the journal only with another change to the message",
    edits: [["lanes/held-set.ts", "this.marks.bury(message, reason);", "message.reason = reason;"]],
  },
  {
    name: "time-revival-keeps-attempts",
    about: "a revived message goes on counting from its old attempts",
    edits: [["store/journal/marks.ts", "message.attempts = 0;", ""]],
  },
  {
    name: "time-checkpoint-drops-revival",
    about: "a checkpoint leaves out that a revived message has no attempts",
    edits: [["store/journal/marks.ts", " || mark.attempts === 0", ""]],
  },
  {
    name: "time-purge-misses-due",
    about: "a purge spares a message that fell due since the last call",
    edits: [["queue/queue.ts", '"purge", extra);\n      this.#consumers.releaseDue();', '"purge", extra);']],
  },
  {
    name: "time-crash-misses-two-attempts",
    about: "a redelivery does not wait for the delivery before it to be counted",
    edits: [
      ["store/journal/marks.ts", "if (!message.persistent || message.attempts === 0) return false;", "return false;"],
    ],
  },
  {
    name: "time-first-delivery-waits",
    about: "every persistent delivery waits for a write",
    edits: [["queue/fetch.ts", "hasUncounted = false;", "hasUncounted = true;"]],
  },
  {
    name: "time-purge-kills-delayed",
    about: "a purge records delayed messages as gone, so that the next open lacks them",
    edits: [["store/journal/liveness.ts", "      from = id + 1;\n    });\n    addRange(", "    });\n    addRange("]],
  },
  {
    name: "time-headers-in-latin1",
    about: "headers are read back in the wrong encoding",
    edits: [["format/envelope.ts", 'JSON.parse(stored.toString("utf8"', 'JSON.parse(stored.toString("latin1"']],
  },
  {
    name: "time-browse-skips-delta",
    about: "a browse leaves out the messages whose index is on disk",
    edits: [["queue/browse.ts", "(await this.delta.runFrom(Math.max(nextId, q3.tail()?.endId ?? 0))) ??", ""]],
  },
  {
    name: "time-count-in-flight-is-trusted",
    about: "a redelivery does not wait for a count that is still being written",
    edits: [["store/journal/marks.ts", " || this.unsure.has(message)", ""]],
  },
];
