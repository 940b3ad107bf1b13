// The machine that a trace runs on, with its armed crashes and a record of its faults and damage.
import type { Disk } from "../../../impl/index.js";
import { type Crash, Hang, type Operation, SimulatedMachine } from "../../disk/index.js";
import type { Delivered, Settled } from "../../promises/calls.js";
import { describeError, FAULTS } from "../../promises/faults.js";
import { NO_TROUBLE, type Trouble } from "../../promises/observation.js";
import { Violation } from "../../promises/violation.js";
import type { StepOf, Trace } from "../../trace/schema.js";
import { diskOf } from "../../trace/steps.js";
import type { LogEntry } from "./call-log.js";
import { Meter } from "./meter.js";
import { SIMULATED_DIRECTORY } from "./read-back.js";
import { RealMachine } from "./real-machine.js";
import type { Ending } from "./recovery.js";
import type { Counts } from "./result.js";

export type CrashStep = Omit<StepOf<"crash">, "op">;

/** Thrown to unwind the step that a crash cut off. Not an `Error`, to save capturing a stack that nobody reads. */
export class Crashed {
  constructor(readonly crash: CrashStep) {}
}

/** Receives the events of a run, for the viewer. */
export interface Watcher {
  onCall(entry: LogEntry): void;
  onOpen(open: Settled<unknown>, isEnd: boolean): void;
  onOperation(operation: Operation): void;
  /** Called just before the crash takes effect. */
  onCrash(crash: CrashStep, during: Operation | undefined): void;
  onDamage(path: string, damage: Pick<StepOf<"damage">, "kind">): void;
  onRecovery(ended: Ending, found?: readonly Delivered[]): void;
}

export const crashOf = ({ by = "power", seed = 0, survival }: CrashStep): Crash => ({ by, seed, survival });

/** Only faults cause these errors. Any other, such as ENOENT, is the engine's own and excuses nothing. */
const FAULT_ERRORS: readonly (string | undefined)[] = ["EIO", "EMFILE", "ENOSPC"];

function troubleAfter(trouble: Trouble, { fault, error }: Operation): Trouble {
  // A disk that refuses even overwrites counts as failing too, so the promises for a full disk do not apply.
  if (fault === "refusedWrite") return { ...trouble, wasFull: true, hasFailed: true };
  if (error === "ENOSPC") return trouble.wasFull ? trouble : { ...trouble, wasFull: true };
  if (fault === "flippedRead") return { ...trouble, isDamaged: true };
  if (!FAULT_ERRORS.includes(error)) return trouble;
  const hadIoError = trouble.hadIoError || fault !== "tooManyFiles";
  const hadNonReadIoError = trouble.hadNonReadIoError || (fault !== "tooManyFiles" && fault !== "failedRead");
  const syncFailed = trouble.syncFailed || fault === "failedSync";
  return { ...trouble, hasFailed: true, hadIoError, hadNonReadIoError, syncFailed };
}

export class Rig {
  readonly machine: SimulatedMachine | RealMachine;
  readonly directory: string;
  readonly meter = new Meter();
  readonly counts: Counts = {};
  /** Operations that a fault has struck, harmless ones included. */
  struck = 0;
  /** Operations that a fault made fail. */
  failures = 0;
  /** How many times a closed file was damaged. */
  damages = 0;
  /** Operations that found no room. */
  refusals = 0;
  /** Time that the trace has let pass with the disk idle, or busy with nothing but a slow read. */
  waitedMs = 0;
  /** `waitedMs` when a fault last made an operation fail. */
  lastFailureMs = -Infinity;
  /** Told of each operation while it is still in flight. */
  onOperation: ((operation: Operation) => void) | undefined;
  watcher: Watcher | undefined;
  armed: { readonly crash: CrashStep; left: number }[] = [];
  private troubleSoFar = NO_TROUBLE;
  private logRead = 0;
  private stallMs = 0;
  /** Some open has had room to reserve space against a full disk. */
  private hasReserve = false;
  /** How many times the disk has filled since the last open on a disk that was not full. */
  private fills = 0;
  private crashed: CrashStep | undefined;
  private countdown: { left: number; done(): void } | undefined;

  constructor(private readonly trace: Trace) {
    this.machine = diskOf(trace) === "real" ? new RealMachine() : new SimulatedMachine({ seed: trace.seed });
    this.directory = this.machine instanceof RealMachine ? this.machine.directory : SIMULATED_DIRECTORY;
    if (this.machine instanceof RealMachine) return;
    this.machine.setLatency(trace.latencyMs ?? 0);
    this.machine.watch((operation) => this.beforeOperation(operation));
  }

  get simulated(): SimulatedMachine {
    if (this.machine instanceof SimulatedMachine) return this.machine;
    throw new Error('This step needs the simulated disk, but the trace has "disk": "real".');
  }

  count(name: string, times = 1): void {
    if (times > 0) this.counts[name] = (this.counts[name] ?? 0) + times;
  }

  get trouble(): Trouble {
    const log = this.machine instanceof SimulatedMachine ? this.machine.log : [];
    for (; this.logRead < log.length; this.logRead++) {
      const operation = log[this.logRead] as Operation;
      this.troubleSoFar = troubleAfter(this.troubleSoFar, operation);
      if (FAULT_ERRORS.includes(operation.error)) {
        this.failures++;
        this.lastFailureMs = this.waitedMs;
      }
      if (operation.error === "ENOSPC") this.refusals++;
      if (operation.fault === undefined) continue;
      this.struck++;
      if (operation.fault === "full") this.fills++;
      this.count(`fault: ${operation.fault}`);
    }
    return this.troubleSoFar;
  }

  /**
   * Whether the promises for a full disk apply. The reserve covers one filling; a second may use up the space it freed.
   */
  get isOnlyFull(): boolean {
    const { wasFull, hasFailed, isDamaged } = this.trouble;
    return wasFull && !hasFailed && !isDamaged && this.hasReserve && this.fills === 1;
  }

  get freeBytes(): number {
    return this.machine instanceof SimulatedMachine ? this.machine.freeBytes : Infinity;
  }

  noteOpen(): void {
    if (!this.trouble.wasFull) this.hasReserve = true;
    if (this.machine instanceof RealMachine || !this.machine.isFull) this.fills = 0;
    else if (this.fills === 1) this.count("opened on a full disk");
  }

  markDamaged(): void {
    this.damages++;
    this.troubleSoFar = { ...this.trouble, isDamaged: true };
  }

  /** Starts a new process, and forgets all trouble except damage. */
  spawn(): Disk {
    this.troubleSoFar = { ...NO_TROUBLE, isDamaged: this.trouble.isDamaged };
    // Reseed for each process, so that a recovery runs the same way here and on a crash image of this machine.
    if (this.machine instanceof SimulatedMachine) this.machine.shuffle(this.trace.seed);
    return this.meter.watch(this.machine.spawn());
  }

  get isStalling(): boolean {
    return this.machine instanceof SimulatedMachine && this.machine.isStalling;
  }

  stall({ after = 0, forMs = 0 }: StepOf<"stall">): void {
    this.simulated.stall(after);
    this.stallMs = forMs;
  }

  /** Runs all but the stalled operations, for as long as the stall lasts. */
  async outlastStall(): Promise<void> {
    const { simulated: machine, stallMs } = this;
    this.stallMs = 0;
    await this.run(0);
    if (machine.stalledOperations.length === 0) return;
    await this.run(stallMs);
    // An ack may have to wait for a slow write, but never for a slow read.
    if (machine.stalledOperations.every(({ kind }) => kind === "read")) this.waitedMs += stallMs;
  }

  /** Runs the machine until it is idle, `ms` from now. A stalled operation goes on once nothing else can. */
  async idle(ms = 0): Promise<void> {
    if (this.isStalling) {
      await this.outlastStall();
      this.simulated.resume();
    }
    await this.run(ms);
  }

  private async run(ms: number): Promise<void> {
    await this.machine.idle(ms).catch((error: unknown) => {
      if (error instanceof Hang) throw new Violation(FAULTS.noHang, "the disk falls idle", error.message);
      throw new Violation(FAULTS.noEscape, "a callback returns", describeError(error));
    });
    this.meter.noteIdle();
    const { crashed } = this;
    this.crashed = undefined;
    if (crashed) throw new Crashed(crashed);
  }

  /** Runs the machine for some operations, or until it is idle. Gives whether it is. */
  async advance(operations: number): Promise<boolean> {
    const passed = new Promise<void>((done) => {
      this.countdown = { left: operations, done };
    });
    const isIdle = await Promise.race([passed.then(() => false), this.simulated.idle().then(() => true)]);
    this.countdown = undefined;
    if (this.crashed) await this.run(0);
    return isIdle;
  }

  arm(crash: CrashStep): void {
    this.armed.push({ crash, left: crash.after ?? 0 });
  }

  /** Removes and returns a crash that is armed and has not struck. */
  disarmOne(): CrashStep | undefined {
    return this.armed.shift()?.crash;
  }

  /** Always throws `Crashed`. */
  async crashNow(crash: CrashStep): Promise<void> {
    if (this.machine instanceof RealMachine) await this.machine.kill();
    this.strike(crash);
    await this.idle();
  }

  private strike(crash: CrashStep, during?: Operation): void {
    this.watcher?.onCrash(crash, during);
    if (this.machine instanceof SimulatedMachine) this.machine.crash(crashOf(crash));
    const [next, ...again] = crash.again ?? [];
    if (next) this.arm({ ...next, again });
    this.crashed = crash;
  }

  private beforeOperation(operation: Operation): void {
    this.onOperation?.(operation);
    const due = this.armed.find(({ left }) => left === 0);
    if (due) {
      this.armed = this.armed.filter((entry) => entry !== due);
      this.count("crash: with an operation in flight");
      this.strike(due.crash, operation);
      return;
    }
    this.watcher?.onOperation(operation);
    for (const entry of this.armed) entry.left--;
    if (this.countdown && --this.countdown.left === 0) this.countdown.done();
  }
}
