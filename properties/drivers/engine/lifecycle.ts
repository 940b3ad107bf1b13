// Opens, closes and reopens the queue, and judges each open by how the process before it ended.
import { DEFAULTS, openQueue, type Queue } from "../../../impl/index.js";
import * as model from "../../../model/index.js";
import type { SimulatedMachine } from "../../disk/index.js";
import { requireNothingHeld } from "../../promises/disk.js";
import type { Settings } from "../../promises/observation.js";
import type { StepOf, TraceOptions } from "../../trace/schema.js";
import { record } from "./client.js";
import { Effects } from "./effects.js";
import { Harm, Refused } from "./harm.js";
import { describeError, hasCode, isHealthy, requireCause, requireSentences } from "./health.js";
import { isPending, type Outcome } from "./history.js";
import { Ledger } from "./ledger.js";
import { requireEqual, Violation } from "./promises.js";
import { copyOf, readBack, readBackOnRealDisk } from "./read-back.js";
import { type Ending, endedAgain, endingAtRest, judgeRestart, judgeSurvivors, type Recovered } from "./recovery.js";
import { Session } from "./session.js";
import type { CrashStep, World } from "./world.js";

/** Opens that a fault may spoil before the disk is healed. */
const SPOILED_OPENS = 3;

export function settingsOf(options: TraceOptions): Settings {
  return { ...DEFAULTS, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

export class Lifecycle {
  /** Undefined before the first open, and between a stop and the next open. */
  session: Session | undefined;
  waitedMs = 0;
  /** Messages offered so far. */
  serial = 0;
  options: TraceOptions = {};
  private ended = endingAtRest(new Ledger(model.emptyQueue(1)), "close");
  private largestSegmentBytes = 0;
  private opens = 0;
  /** Done since the last open that succeeded. */
  private harm: Harm | undefined;
  private hasOlderHarm = false;
  private needsRealCopy = false;

  constructor(
    private readonly world: World,
    options: TraceOptions | undefined,
  ) {
    this.changeOptions(options);
  }

  changeOptions(changes: TraceOptions | undefined): void {
    const options = { ...this.options, ...changes };
    // Raised rather than refused, so that deleting a step that changed one of the two leaves a valid trace.
    if (options.diskLimit) options.diskLimit = Math.max(options.diskLimit, 4 * settingsOf(options).segmentBytes);
    this.options = options;
  }

  /** How the next open would be judged if the process stopped now. */
  endingIf(by: "kill" | "power"): Ending {
    const { session, world, waitedMs } = this;
    if (session === undefined) return endedAgain(this.ended, by);
    const history = { ...session.client.history(), hasHiddenTakers: session.client.waiters.some(isPending) };
    return { ledger: session.ledger.clone(), history, health: world.health, by, waitedMs };
  }

  afterCrash(crash: CrashStep): void {
    const { by = "power", options, realCopy = false } = crash;
    this.world.count(`crash: by ${by}`);
    if (this.session === undefined) this.world.count("crash: during an open");
    this.ended = this.endingIf(by);
    this.session = undefined;
    this.needsRealCopy ||= realCopy;
    this.changeOptions(options);
  }

  /** The queue must be closed. */
  damage(step: StepOf<"damage">): void {
    this.harm = new Harm(this.world.simulated, step);
    this.world.markDamaged();
    this.world.count(`damage: ${step.kind}`);
  }

  /** Calls may be in flight. */
  async close(session: Session): Promise<void> {
    const { world } = this;
    const { queue } = session.client;
    session.client.call("close", () => queue.close());
    await world.idle();
    const { health } = world;
    const history = session.finishedHistory(health);
    session.checkWaiters(0, true);
    requireNothingHeld(world.machine, world.meter.live.timers);
    const by = history.calls.at(-1)?.error ? "kill" : "close";
    this.ended = { ledger: session.ledger, history, health, by, waitedMs: this.waitedMs };
    this.session = undefined;
  }

  /** Adds the model's hand-overs to `effects`. */
  async open(effects: Effects): Promise<Session> {
    const { world } = this;
    const settings = settingsOf(this.options);
    this.largestSegmentBytes = Math.max(this.largestSegmentBytes, settings.segmentBytes);
    for (let attempt = 0; ; attempt++) {
      if (attempt === SPOILED_OPENS) world.simulated.heal();
      const copy = this.opens > 0 ? copyOf(world.machine, world.directory) : undefined;
      const backgroundErrors: unknown[] = [];
      const onError = (error: unknown): void => void backgroundErrors.push(error);
      const { value: queue, error } = await this.tryOpen({ ...this.options, onError, disk: world.spawn() });
      if (queue === undefined) {
        this.judgeFailedOpen(error, attempt);
        continue;
      }
      const { ledger, effects: recovery } = await this.judgeOpen(queue, copy, settings.pageEntries);
      effects.include(recovery);
      const { largestSegmentBytes } = this;
      // Each gap is a message that is gone, or the ids that an open skipped.
      const gaps = this.serial - ledger.readyCount + ++this.opens;
      this.hasOlderHarm ||= this.harm !== undefined;
      this.harm = undefined;
      world.noteOpen();
      this.session = new Session(world, { queue, ledger, settings, largestSegmentBytes, gaps, backgroundErrors });
      this.session.check(new Effects());
      return this.session;
    }
  }

  async tryOpen(options: Parameters<typeof openQueue>[1]): Promise<Outcome<Queue>> {
    const outcome = record<Queue>({}, () => openQueue(this.world.directory, options));
    await this.world.idle();
    if (isPending(outcome))
      throw new Violation("noHang", "the open settles", "it is still pending, and the disk is idle");
    return outcome;
  }

  private judgeFailedOpen(error: unknown, attempt: number): void {
    const { world } = this;
    const { health } = world;
    world.count("open refused");
    if (isHealthy(health)) throw new Violation("opens", "the open succeeds", describeError(error));
    requireNothingHeld(world.machine, world.meter.live.timers);
    if (health.isDamaged && hasCode(error, "CORRUPT", "UNSUPPORTED_FORMAT", "NOT_A_QUEUE")) {
      requireSentences(error);
      if (attempt >= SPOILED_OPENS) this.undoHarm(error);
    } else requireCause("the open", error, health);
    if (world.isOnlyFull) throw new Violation("fullDisk", "the open succeeds", describeError(error));
    this.ended = endedAgain(this.ended, "kill");
  }

  private undoHarm(refusal: unknown): void {
    const { harm } = this;
    if (harm === undefined) {
      if (this.hasOlderHarm) throw new Refused();
      throw new Violation("destroysNothing", "the queue opens once the damage is undone", describeError(refusal));
    }
    harm.undo();
    this.harm = undefined;
    this.world.count("damage refused, then undone");
  }

  private async judgeOpen(queue: Queue, copy: SimulatedMachine | undefined, pageEntries: number): Promise<Recovered> {
    const { isDamaged } = this.world.health;
    const ended = { ...this.ended, health: { ...this.ended.health, isDamaged } };
    const { ready } = queue.stats();
    if (copy === undefined || (ended.by === "close" && isHealthy(ended.health) && !this.needsRealCopy)) {
      const recovered = judgeRestart(ended, pageEntries);
      // With a wrong count, reading the copy back tells which messages are at fault.
      if (copy === undefined || recovered.ledger.readyCount === ready) return recovered;
    }
    const settings = { options: this.options, isDamaged, hasOlderHarm: this.hasOlderHarm };
    const survivors = await (this.needsRealCopy ? readBackOnRealDisk(copy, settings) : readBack(copy, settings));
    if (this.needsRealCopy) this.world.count("crash images opened on a real disk");
    if (ended.by !== "close") this.world.count("crash images");
    this.needsRealCopy = false;
    const recovered = judgeSurvivors(ended, survivors, pageEntries);
    if (!isDamaged) requireEqual("sameRecovery", "messages recovered", survivors.length, ready);
    // Damage can leave an empty queue looking half created, with nothing on disk to say which ids it gave.
    else if (survivors.length === 0) recovered.ledger.highestId = -1;
    return recovered;
  }
}
