import { ignore } from "../../../impl/errors.js";
import { addCounts, type Counts } from "../engine/result.js";
import type { Hosts, LoadedHost } from "./host/hosts.js";
import type { Call } from "./host/protocol.js";

export interface DriverSettings {
  /** Reopen in the same process after a clean close, which is much quicker than in a new one. */
  readonly shared: boolean;
  readonly timeoutMs: number;
}

export const CUT = Symbol("cut short by a kill");

/** Makes the calls on one queue directory, through whichever process hosts it now, and kills that process on cue. */
export class Driver {
  readonly counts: Counts = { steps: 0 };
  /** Moments left until the armed kill, if there is one. */
  killAfter: number | undefined;
  /** Where each kill inside a call landed. */
  readonly cuts: string[] = [];
  slowestCallMs = 0;
  expectsKills = false;
  readonly #hosts: Hosts;
  readonly #directory: string;
  readonly #settings: DriverSettings;
  #current: LoadedHost | undefined;
  #lastCallReturned = false;

  constructor(hosts: Hosts, directory: string, settings: DriverSettings) {
    this.#hosts = hosts;
    this.#directory = directory;
    this.#settings = settings;
  }

  count(name: string): void {
    addCounts(this.counts, { [name]: 1 });
  }

  /** Gives the call's result, or `CUT` if the armed kill struck it. */
  async call<Value>(call: Call): Promise<Value | typeof CUT> {
    this.#current ??= await this.#hosts.take(this.#settings.shared && this.expectsKills);
    this.#lastCallReturned = false;
    const start = performance.now();
    const answer = await this.#current.host.call({ call, killAfter: this.killAfter }, this.#settings.timeoutMs);
    this.slowestCallMs = Math.max(this.slowestCallMs, performance.now() - start);
    if (answer.varq === "stopped") {
      this.cuts.push(`${call.name}(), ${answer.moment}`);
      this.count(`kills inside ${call.name}()`);
      await this.kill();
      return CUT;
    }
    this.#lastCallReturned = true;
    this.count(`calls of ${call.name}()`);
    if (this.killAfter !== undefined) this.killAfter -= answer.moments;
    return answer.value as Value;
  }

  async open(): Promise<"opened" | typeof CUT> {
    return (await this.call({ name: "open", dir: this.#directory })) === CUT ? CUT : "opened";
  }

  async close(): Promise<"closed" | typeof CUT> {
    if ((await this.call({ name: "close" })) === CUT) return CUT;
    if (this.#settings.shared) this.#hosts.giveBack(this.#current as LoadedHost);
    else await this.#hosts.kill((this.#current as LoadedHost).host);
    this.#current = undefined;
    return "closed";
  }

  /** Ends a run that stopped early. A process that still answers is worth keeping for the next. */
  async abandon(): Promise<void> {
    this.killAfter = undefined;
    if (this.#current && this.#lastCallReturned && this.#settings.shared) await this.close().catch(ignore);
    await this.kill();
  }

  async kill(): Promise<void> {
    this.killAfter = undefined;
    if (this.#current) await this.#hosts.kill(this.#current.host);
    this.#current = undefined;
  }
}
