// Opens, closes and reopens the queue, and judges each open by how the process before it ended.
import { DEFAULTS, openQueue, type Queue } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import type { SimulatedMachine } from "../../disk/index.js";
import type { Checker } from "../../history/index.js";
import type { Settled } from "../../promises/calls.js";
import { isPending, record } from "../../promises/calls.js";
import { checkReport, checkSameRecovery, DURABILITY } from "../../promises/durability.js";
import { describeError, FAULTS, hasCode, requireCause, requireSentences } from "../../promises/faults.js";
import { checkNothingHeld } from "../../promises/memory.js";
import type { Settings } from "../../promises/observation.js";
import { isTroubled, messagesIn } from "../../promises/observation.js";
import { Violation } from "../../promises/violation.js";
import type { StepOf, TraceOptions } from "../../trace/schema.js";
import type { Effects } from "./effects.js";
import { Harm, Refused } from "./harm.js";
import { copyOf, readBack, readBackOnRealDisk } from "./read-back.js";
import { afterStop, type Ending, endedAgain, endingAtRest, judgeSurvivors } from "./recovery.js";
import { judgeRepair } from "./repair.js";
import type { CrashStep, Rig } from "./rig.js";
import { Session } from "./session.js";

/** How many opens may fail before the disk is healed. */
const SPOILED_OPENS = 3;

export function settingsOf(options: TraceOptions): Settings {
  return { ...DEFAULTS, ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) };
}

export class Lifecycle {
  /** Undefined before the first open, and between a stop and the next open. */
  session: Session | undefined;
  /** Messages offered so far. */
  serial = 0;
  /** Up to this serial, the queue must report a flipped bit as damage, not drop it as a torn write. */
  provenThrough = -1;
  options: TraceOptions = {};
  /** The ids that some call has revived, in any process. */
  readonly revived = new Set<number>();
  private ended = endingAtRest("close");
  private largestSegmentBytes = 0;
  private opens = 0;
  /** The damage done since the last open that succeeded. */
  private harm: Harm | undefined;
  private hasOlderHarm = false;
  private needsRealCopy = false;
  private mayBeTorn = false;

  constructor(
    private readonly rig: Rig,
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

  /** How the next open would be judged if the process were killed now. */
  ending(): Ending {
    const mayForget = this.ended.mayForget || isTroubled(this.rig.trouble);
    return this.session?.judge.ending() ?? { ...endedAgain(this.ended, "kill"), mayForget };
  }

  afterCrash(crash: CrashStep, effects: Effects): void {
    const { rig, session } = this;
    const { by = "power", options, realCopy = false, flip } = crash;
    rig.count(`crash: by ${by}`);
    if (session === undefined) rig.count("crash: during an open");
    if (rig.machine.files().some(({ path }) => rig.meter.isReused(path))) rig.count("crash: with a reused file");
    this.ended = endedAgain(this.ending(), by);
    this.mayBeTorn ||= session?.client.calls.some((call) => call.kind === "publish" && isPending(call)) ?? false;
    this.session = undefined;
    session?.judge.checkOutcomes(effects);
    this.needsRealCopy ||= realCopy;
    this.changeOptions(options);
    // After a fault or earlier damage, `provenThrough` cannot be trusted, so no bit is flipped.
    if (flip === undefined || session === undefined || rig.struck > 0 || isTroubled(rig.trouble)) return;
    this.damage({ kind: "flip", ...flip });
    this.ended = { ...this.ended, provenThrough: this.provenThrough };
    rig.count("damage after a crash");
  }

  /** No process may have the queue open. */
  damage(damage: Omit<StepOf<"damage">, "op">): void {
    this.harm = new Harm(this.rig.simulated, damage);
    this.rig.watcher?.onDamage(this.harm.path, damage);
    this.rig.markDamaged();
    this.rig.count(`damage: ${damage.kind}`);
  }

  /** Calls may be in flight. */
  async close(session: Session, effects: Effects): Promise<void> {
    const { rig } = this;
    const { client } = session;
    client.call("close", () => client.queue.close());
    await rig.idle();
    session.judge.judgeCalls(effects, 0, true);
    checkNothingHeld(rig.machine, rig.meter.live.timers);
    this.ended = { ...session.judge.ending(), by: isTroubled(rig.trouble) ? "kill" : "close" };
    if (this.ended.by === "close") this.provenThrough = this.serial - 1;
    this.session = undefined;
  }

  /** Adds the model's hand-overs to `effects`. */
  async open(effects: Effects): Promise<Session> {
    const { rig } = this;
    const settings = settingsOf(this.options);
    this.largestSegmentBytes = Math.max(this.largestSegmentBytes, settings.segmentBytes);
    for (let attempt = 0; ; attempt++) {
      if (attempt === SPOILED_OPENS) rig.simulated.heal();
      const copy = this.opens > 0 ? copyOf(rig.machine, rig.directory) : undefined;
      const backgroundErrors: unknown[] = [];
      const onError = (error: unknown): void => void backgroundErrors.push(error);
      const { value: queue, error } = await this.tryOpen({ onError, disk: rig.spawn(), ...this.options });
      if (queue === undefined) {
        await this.judgeFailedOpen(error, attempt);
        continue;
      }
      const checker = await this.judgeOpen(queue, copy);
      const isSound = !this.ended.mayForget && !isTroubled(rig.trouble);
      if (copy && isSound) checkReport(queue.recovery, this.ended.by === "close", this.mayBeTorn);
      this.mayBeTorn = false;
      const { largestSegmentBytes } = this;
      const state = checker.states[0] as spec.Queue;
      const recovered = spec.liveEntries(state);
      const marks = recovered.filter((one) => one.standing.most > 1 || this.revived.has(spec.idOf(state, one) ?? -1));
      // Each gap is a message that is gone, or the ids that an open skipped.
      const gaps = this.serial - recovered.length + ++this.opens;
      this.hasOlderHarm ||= this.harm !== undefined;
      this.harm = undefined;
      rig.noteOpen();
      this.session = new Session(
        rig,
        {
          queue,
          checker,
          settings,
          largestSegmentBytes,
          gaps,
          marks: marks.length,
          backgroundErrors,
          isNew: !copy,
          afterCrash: this.ended.by !== "close",
        },
        effects,
      );
      this.session.check(effects);
      return this.session;
    }
  }

  async tryOpen(options: Parameters<typeof openQueue>[1]): Promise<Settled<Queue>> {
    const outcome = record<Queue>({}, () => openQueue(this.rig.directory, options));
    this.rig.watcher?.onOpen(outcome, false);
    await this.rig.idle();
    if (isPending(outcome))
      throw new Violation(FAULTS.noHang, "the open settles", "it is still pending, and the disk is idle");
    this.rig.watcher?.onOpen(outcome, true);
    return outcome;
  }

  private async judgeFailedOpen(error: unknown, attempt: number): Promise<void> {
    const { rig } = this;
    const { trouble } = rig;
    rig.count("open refused");
    if (!isTroubled(trouble)) throw new Violation(DURABILITY.opens, "the open succeeds", describeError(error));
    checkNothingHeld(rig.machine, rig.meter.live.timers);
    if (trouble.isDamaged && hasCode(error, "CORRUPT", "UNSUPPORTED_FORMAT", "NOT_A_QUEUE")) {
      requireSentences(error);
      if (attempt >= SPOILED_OPENS) {
        if (this.harm?.damage.kind === "flip" && !this.hasOlderHarm)
          await judgeRepair(copyOf(rig.machine, rig.directory), this.ended, this.options);
        this.undoHarm(error);
      }
    } else requireCause("the open", error, trouble);
    if (rig.isOnlyFull) throw new Violation(FAULTS.fullDisk, "the open succeeds", describeError(error));
    this.ended = this.ending();
  }

  private undoHarm(refusal: unknown): void {
    const { harm } = this;
    if (harm === undefined) {
      if (this.hasOlderHarm) throw new Refused();
      throw new Violation(FAULTS.destroysNothing, "the queue opens once the damage is undone", describeError(refusal));
    }
    harm.undo(this.ended.provenThrough !== undefined);
    this.harm = undefined;
    this.rig.count("damage refused, then undone");
  }

  private async judgeOpen(queue: Queue, copy: SimulatedMachine | undefined): Promise<Checker> {
    const { rig, needsRealCopy } = this;
    const { isDamaged } = rig.trouble;
    const ended = isDamaged ? this.ending() : this.ended;
    const stats = queue.stats();
    const count = messagesIn(stats) + stats.expired;
    if (copy === undefined || (ended.by === "close" && !needsRealCopy)) {
      const checker = afterStop(ended);
      // With a wrong count, reading the copy back tells which messages are at fault.
      if (copy === undefined || (readyCountOf(checker) === count && !checker.states[0]?.isTimed && !ended.mayForget)) {
        if (copy) rig.watcher?.onRecovery(ended);
        return checker;
      }
    }
    const settings = { options: this.options, isDamaged, hasOlderHarm: this.hasOlderHarm };
    const survivors = await (needsRealCopy ? readBackOnRealDisk(copy, settings) : readBack(copy, settings));
    if (needsRealCopy) rig.count("crash images opened on a real disk");
    if (this.ended.by !== "close") rig.count("crash images");
    this.needsRealCopy = false;
    rig.watcher?.onRecovery(ended, survivors);
    const checker = judgeSurvivors(ended, survivors, isDamaged);
    if (!isDamaged) checkSameRecovery(survivors, count);
    return checker;
  }
}

const readyCountOf = ({ states }: Checker): number => spec.countsOf(states[0] as spec.Queue).mostReady;
