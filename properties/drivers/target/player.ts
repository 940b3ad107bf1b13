import { setTimeout as sleep } from "node:timers/promises";
import type { Step, StepOf } from "../../trace/schema.js";
import type { Failure } from "../engine/result.js";
import { Broken } from "./broken.js";
import type { Clients } from "./clients.js";
import type { Recorder } from "./recorder.js";
import { type Client, type Entry, Struck } from "./session.js";
import { count, type Setup, Stage } from "./stage.js";

const LONGEST_WAIT_MS = 2000;

/** The result of playing some steps. The answers are not checked yet. */
export interface Played {
  readonly entries: readonly Entry[];
  /** A call threw, hung or ended the process. */
  readonly failure: Failure | undefined;
  /** By the index of the step. */
  readonly notes: ReadonlyMap<number, string>;
  readonly output: readonly string[];
}

/** Opens the queue in its directory, and plays some of a trace's steps on it. The crashes among them are real kills. */
export class Player {
  readonly #stage: Stage;
  readonly #notes = new Map<number, string>();
  /** The steps that are under way. */
  #running: Promise<void>[] = [];
  #startAfter: number | undefined;
  /** For each kill still to come in the next recovery, the moments before it. */
  #recoveryKills: number[] = [];
  #failure: Failure | undefined;
  /** Describes where the armed kill struck. Cleared when the queue is reopened. */
  #struck: string | undefined;

  constructor(
    private readonly setup: Setup,
    private readonly clients: Clients,
    recorder?: Recorder,
  ) {
    this.#stage = new Stage(setup, recorder);
  }

  /** With no `to`, it plays to the end, and then fetches all that is left. */
  async play(from: number, to?: number): Promise<Played> {
    const { steps } = this.setup.trace;
    const stage = this.#stage;
    const end = { stepIndex: to ?? steps.length };
    try {
      await this.#open({ stepIndex: Math.max(from - 1, 0) }, from);
      for (let stepIndex = from; stepIndex < end.stepIndex && !this.#failure; stepIndex++) {
        count(this.setup, "steps");
        await this.#step(steps[stepIndex] as Step, stepIndex);
      }
      await this.#settle(end);
      if (to === undefined && !this.#failure) await this.#finish(end, from === 0);
    } finally {
      await (this.#failure ? stage.kill(end) : stage.cut(end));
    }
    return { entries: stage.entries, failure: this.#failure, notes: this.#notes, output: stage.output };
  }

  async #step(step: Step, stepIndex: number): Promise<void> {
    const client = { stepIndex, startAfter: this.#startAfter };
    const stage = this.#stage;
    const skipped = "skipped: a target has no such step";
    this.#startAfter = undefined;
    if (step.op === "advance") this.#startAfter = step.operations;
    else if (step.op === "wait") await sleep(Math.min(step.ms, LONGEST_WAIT_MS));
    else if (step.op === "heal") stage.heal();
    else if (step.op === "fault") this.#note(client, stage.arm(step) ?? skipped);
    else if (step.op === "restart" || step.op === "crash") {
      await this.#settle(client);
      if (!this.#failure) await (step.op === "crash" ? this.#crash(step, client) : this.#restart(client));
    } else if (stage.session) {
      if (this.#running.length > 0) count(this.setup, "steps that overlap another");
      const performing = this.clients.perform(step, stage.session, client);
      this.#running.push(this.#guard(client, async () => this.#note(client, (await performing) ?? skipped)));
      if (!("await" in step) || step.await !== false) await this.#settle(client);
    }
  }

  /** Waits for the steps that are under way, and recovers if the armed kill struck one. */
  async #settle(client: Client): Promise<void> {
    await Promise.all(this.#running.splice(0));
    if (this.#struck !== undefined && !this.#failure) await this.#kill(client);
  }

  async #restart(client: Client): Promise<void> {
    await this.#guard(client, () => this.#stage.close(client));
    if (this.#struck !== undefined || this.#failure) return this.#settle(client);
    count(this.setup, "restarts");
    this.#note(client, "reopened");
    await this.#open(client, client.stepIndex + 1, this.#killAfter);
  }

  /** Outlives a session, since a kill may be armed before a restart. */
  #killAfter: number | undefined;

  async #crash({ after, again = [] }: StepOf<"crash">, client: Client): Promise<void> {
    if (this.#killAfter !== undefined) await this.#kill(client);
    this.#recoveryKills = again.map((kill) => kill.after);
    const { session } = this.#stage;
    if (after === undefined || !session) return this.#kill(client);
    session.killAfter = this.#killAfter = after;
    this.#note(client, "kill armed");
  }

  async #kill(client: Client): Promise<void> {
    count(this.setup, "real kills");
    this.#note(client, this.#struck === undefined ? "killed" : `killed inside ${this.#struck}`);
    await this.#stage.kill(client);
    this.#struck = undefined;
    await this.#open(client, client.stepIndex + 1, this.#recoveryKills.shift());
    // If the recovery ended before the moment of the kill that was armed for it, kill now.
    if (this.#killAfter !== undefined && !this.#failure) await this.#kill(client);
  }

  async #open(client: Client, next: number, killAfter?: number): Promise<void> {
    this.clients.held = [];
    await this.#guard(client, () => this.#stage.open(client, next, killAfter));
    await this.#settle(client);
  }

  /** The closing checks. Crash images are many and only need reading, so they pass `acks` as false. */
  async #finish(client: Client, acks: boolean): Promise<void> {
    const stage = this.#stage;
    if (this.#killAfter !== undefined) await this.#kill(client);
    if (!this.#failure && (stage.session?.isFaulty ?? true)) await this.#restart(client);
    await this.#guard(client, async () => {
      if (!stage.session || this.#failure) return;
      await this.clients.take(stage.session, client, Infinity, acks);
      await stage.close(client);
    });
  }

  async #guard({ stepIndex }: Client, act: () => Promise<void>): Promise<void> {
    const before = this.#stage.session;
    try {
      await act();
    } catch (error) {
      if (error instanceof Struck) this.#struck = error.message;
      else if (!(error instanceof Broken)) throw error;
      else this.#failure ??= { promise: error.promise, stepIndex, expected: error.expected, actual: error.actual };
    }
    this.#killAfter = (this.#stage.session ?? before)?.killAfter;
  }

  #note({ stepIndex }: Client, note: string): void {
    this.#notes.set(stepIndex, [this.#notes.get(stepIndex), note].filter(Boolean).join("; "));
  }
}
