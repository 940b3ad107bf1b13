import type { StepOf } from "../../trace/schema.js";
import { select } from "../../trace/steps.js";
import { Broken } from "./broken.js";
import type { Terms } from "./contract.js";
import { CUT, type Driver } from "./driver.js";
import type { Fetched } from "./host/protocol.js";
import { diagnose } from "./oracle/diagnose.js";
import * as rules from "./oracle/worlds.js";

const MOST_WORLDS = 500;

/** Too many histories explain the answers so far. The run ends with no verdict on its later steps. */
export class Ambiguous extends Error {}

interface Unacked {
  readonly handle: number;
  readonly serial: number;
  readonly canRequeue: boolean;
}

/** A target's queue, with each answer judged as it comes. After a kill, in a call or not, it is open again. */
export class CheckedQueue {
  readonly published: rules.Message[] = [];
  readonly #driver: Driver;
  readonly #terms: Terms;
  #worlds: rules.World[] = [rules.EMPTY_WORLD];
  #unacked: Unacked[] = [];
  #handles = 0;
  /** For each kill still to come in the next recovery, the moments before it. */
  #recoveryKills: number[] = [];

  constructor(driver: Driver, terms: Terms) {
    this.#driver = driver;
    this.#terms = terms;
  }

  get isArmed(): boolean {
    return this.#driver.killAfter !== undefined;
  }

  async publish(body: Buffer, persistent: boolean): Promise<void> {
    const message = { serial: this.published.length + 1, body, persistent };
    this.published.push(message);
    const cut = (await this.#driver.call({ name: "publish", body, persistent })) === CUT;
    this.#advance((world) => rules.publish(world, message, !cut, this.#terms));
    if (cut) await this.#recover();
  }

  /** Gives the serial of the message delivered, if one was. */
  async fetch(): Promise<number | undefined> {
    const handle = this.#handles++;
    const fetched = await this.#driver.call<Fetched | undefined>({ name: "fetch", handle });
    if (fetched === CUT) {
      this.#advance((world) => rules.cutFetch(world, this.#terms));
      return void (await this.#recover());
    }
    const before = this.#worlds[0] as rules.World;
    this.#advance((world) => rules.fetch(world, handle, fetched, this.#terms));
    const [after] = this.#worlds;
    if (after === undefined) throw await diagnose(before, fetched, this.published, () => this.#fetchRest());
    if (fetched === undefined) return undefined;
    const { serial } = (after.unacked.get(handle) as rules.Entry).message;
    this.#unacked.push({ handle, serial, canRequeue: fetched.canRequeue });
    return serial;
  }

  /** Acks or requeues what the step selects. Gives the serials of the messages that it reached. */
  async settle(step: StepOf<"ack" | "requeue">): Promise<number[]> {
    const oldestFirst = this.#unacked.toSorted((a, b) => a.serial - b.serial);
    const serials: number[] = [];
    for (const delivery of select(oldestFirst, step)) {
      if (step.op === "requeue" && !delivery.canRequeue) continue;
      serials.push(delivery.serial);
      if ((await this.#settle(step.op, delivery)) === CUT) break;
    }
    return serials;
  }

  /** Fetches and acks until the queue is empty or killed. Gives the serials delivered. */
  async drain(): Promise<number[]> {
    const serials: number[] = [];
    while ((await this.fetch()) !== undefined) {
      const delivery = this.#unacked.at(-1) as Unacked;
      serials.push(delivery.serial);
      if ((await this.#settle("ack", delivery)) === CUT) break;
    }
    return serials;
  }

  async restart(): Promise<void> {
    if ((await this.#driver.close()) === CUT) return this.#recover();
    this.#driver.count("restarts");
    this.#reopened("close");
    if ((await this.#driver.open()) === CUT) await this.#recover();
  }

  async crash({ after, again = [] }: StepOf<"crash">): Promise<void> {
    const { waives } = this.#terms;
    if (waives.includes("kills")) return this.restart();
    if (waives.includes("midCallKills")) return this.#kill();
    await this.strikeIfArmed();
    this.#recoveryKills = again.map((kill) => kill.after);
    if (after === undefined) await this.#kill();
    else this.#driver.killAfter = after;
  }

  /** A kill whose moment has not come strikes now, between calls. */
  async strikeIfArmed(): Promise<void> {
    if (this.isArmed) await this.#kill();
  }

  async #settle(name: "ack" | "requeue", delivery: Unacked): Promise<unknown> {
    const { handle } = delivery;
    const result = await this.#driver.call({ name, handle });
    this.#unacked = this.#unacked.filter((other) => other !== delivery);
    this.#advance((world) =>
      name === "ack"
        ? rules.ack(world, handle, result !== CUT, this.#terms)
        : rules.requeue(world, handle, this.#terms),
    );
    if (result === CUT) await this.#recover();
    return result;
  }

  async #kill(): Promise<void> {
    this.#driver.count("kills between calls");
    await this.#driver.kill();
    await this.#recover();
  }

  async #recover(): Promise<void> {
    this.#reopened("kill");
    this.#driver.killAfter = this.#recoveryKills.shift();
    if ((await this.#driver.open()) === CUT) await this.#recover();
    else await this.strikeIfArmed();
  }

  #reopened(after: "close" | "kill"): void {
    this.#unacked = [];
    this.#advance((world) => rules.reopen(world, after, this.#terms));
  }

  #advance(rule: (world: rules.World) => rules.World | rules.World[]): void {
    this.#worlds = rules.distinctWorlds(this.#worlds.flatMap(rule));
    if (this.#worlds.length > MOST_WORLDS) throw new Ambiguous();
  }

  /** The bodies still to come, unjudged, from a queue that has already broken a promise. */
  async #fetchRest(): Promise<Buffer[]> {
    this.#driver.killAfter = undefined;
    const bodies: Buffer[] = [];
    try {
      while (bodies.length < this.published.length) {
        const fetched = await this.#driver.call<Fetched | undefined>({ name: "fetch", handle: this.#handles++ });
        if (fetched === undefined || fetched === CUT) break;
        bodies.push(fetched.body);
      }
    } catch (error) {
      if (!(error instanceof Broken)) throw error;
    }
    return bodies;
  }
}
