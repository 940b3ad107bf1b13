// A loop of awaited calls that never lets the event loop turn would starve the program's timers and sockets.
import type { Queue } from "../../../impl/index.js";
import { isPending, record } from "../../promises/calls.js";
import { FAULTS, requireCause } from "../../promises/faults.js";
import { isTroubled } from "../../promises/observation.js";
import { Violation } from "../../promises/violation.js";
import type { Rig } from "./rig.js";
import type { Session } from "./session.js";

/** Each call advances the engine's clock by 1 ms, so that the engine may yield by a count of calls or by time. */
const MOST_CALLS = 5000;

/** The last `NEED_EMPTY` of these do nothing only if the queue is empty. */
const IDLE_CALLS: readonly (readonly [string, (queue: Queue, memoryLimit: number) => Promise<unknown>])[] = [
  ["flush()", (queue) => queue.flush()],
  ["setMemoryLimit()", (queue, memoryLimit) => queue.setMemoryLimit(memoryLimit)],
  ["requeue([])", (queue) => queue.requeue([])],
  ["publishBatch([])", (queue) => queue.publishBatch([])],
  ["fetch()", (queue) => queue.fetch()],
  ["fetchBatch(2)", (queue) => queue.fetchBatch(2)],
  ["purge()", (queue) => queue.purge()],
];
const NEED_EMPTY = 3;

/** The disk must be idle. */
export async function poll(rig: Rig, session: Session, nth: number): Promise<void> {
  const { queue } = session.client;
  if (isTroubled(rig.trouble)) return;
  // The loop advances the clock, which could make messages fall due or expire.
  if (session.state.isTimed) return;
  const choices = queue.stats().ready === 0 ? IDLE_CALLS : IDLE_CALLS.slice(0, -NEED_EMPTY);
  const [name, call] = choices[nth % choices.length] as (typeof IDLE_CALLS)[number];
  const program = rig.simulated.spawn();
  const loop = record({}, async () => {
    // The first call may have work to do, and waits for the disk.
    await call(queue, session.settings.memoryLimit);
    let [calls, hasTurned] = [0, false];
    program.defer(() => {
      hasTurned = true;
    });
    for (; !hasTurned && calls < MOST_CALLS; calls++) {
      await call(queue, session.settings.memoryLimit);
      rig.simulated.passTime(1);
    }
    return hasTurned;
  });
  await rig.idle();
  if (loop.error) requireCause(name, loop.error, rig.trouble);
  else if (isPending(loop)) throw new Violation(FAULTS.noHang, `${name} settles`, "it is still pending");
  else if (!loop.value) throw new Violation(FAULTS.noStarving, `a turn within ${MOST_CALLS} calls of ${name}`, "none");
  session.skipCosts();
}
