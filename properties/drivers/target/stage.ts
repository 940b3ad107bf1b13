import { join } from "node:path";
import { ignore } from "../../../impl/errors.js";
import { QUEUE } from "../../disk/recorded/replica.js";
import type { StepOf, Trace } from "../../trace/schema.js";
import type { Counts } from "../engine/result.js";
import type { Terms } from "./contract.js";
import { armFault, limitsFiles, syncFaultAhead } from "./faults.js";
import { readsBootId } from "./host/boot.js";
import { limitFileSize } from "./host/file-limit.js";
import type { Host } from "./host/host.js";
import type { Boot, Hosts } from "./host/hosts.js";
import type { Recorder } from "./recorder.js";
import { type Client, type Entry, FAILED, Session } from "./session.js";

/** What all the parts of one run share. */
export interface Setup {
  readonly trace: Trace;
  readonly hosts: Hosts;
  readonly terms: Terms;
  /** The parent of the queue's directory. */
  readonly root: string;
  /** Start a new process for each open, which is much slower than reusing one. */
  readonly isFresh: boolean;
  readonly timeoutMs: number;
  readonly boot?: Boot | undefined;
  readonly counts: Counts;
  /** What the run has seen of its processes. */
  readonly seen: { slowestCallMs: number; hasShared: boolean; lastHost?: Host };
}

export function count({ counts }: Setup, name: string): void {
  counts[name] = (counts[name] ?? 0) + 1;
}

/** Opens and stops the queue in one directory, each time in another process. */
export class Stage {
  readonly entries: Entry[] = [];
  /** The last that the target printed. */
  output: string[] = [];
  /** Absent once a fault has made the open fail. */
  session: Session | undefined;
  #firstEntry = 0;
  #isLimited = false;
  #hasSyncFault = false;

  constructor(
    private readonly setup: Setup,
    readonly recorder: Recorder | undefined,
  ) {}

  /** `next` is the index of the first step to follow. */
  async open(client: Client, next: number, killAfter?: number): Promise<void> {
    const { setup } = this;
    const { hosts, trace, seen } = setup;
    const syncFault = syncFaultAhead(trace.steps, next);
    const isRecorded = this.recorder !== undefined || syncFault !== undefined;
    const host = await hosts.take({ isRecorded, isNew: setup.isFresh, syncFault, boot: setup.boot }, seen.lastHost);
    seen.hasShared ||= host.uses++ > 0;
    seen.lastHost = host;
    if (isRecorded) this.#takeLog(host);
    this.#firstEntry = this.entries.length;
    this.session = new Session(host, this.entries, setup.timeoutMs, (name, ms) => {
      count(setup, `calls of ${name}()`);
      seen.slowestCallMs = Math.max(seen.slowestCallMs, ms);
    });
    this.session.killAfter = killAfter;
    this.session.isFaulty = this.#hasSyncFault = syncFault !== undefined;
    if ((await this.session.call(client, { name: "open", dir: join(setup.root, QUEUE) })) === FAILED) {
      await this.kill(client);
    }
  }

  arm(step: StepOf<"fault">): string | undefined {
    this.#isLimited ||= limitsFiles(step);
    return armFault(step, this.session, this.setup);
  }

  heal(): void {
    if (this.#isLimited && this.session) limitFileSize(this.session.host.pid, "unlimited");
    this.#isLimited = false;
    if (this.session?.isFaulty) this.setup.hosts.planWrites("");
  }

  /** A close that fails is a kill. */
  async close(client: Client): Promise<void> {
    const closed = await this.session?.call(client, { name: "close" });
    await (closed === FAILED ? this.kill(client) : this.#end(true));
  }

  async kill({ stepIndex }: Client): Promise<void> {
    if (this.session) this.entries.push({ stepIndex, event: { kind: "stop", by: "kill" } });
    await this.#end(false);
  }

  /** Ends the run here. The queue is still closed, so that its process can be reused, but the close is not checked. */
  async cut(client: Client): Promise<void> {
    const { session } = this;
    if (!session) return;
    const length = this.entries.length;
    this.#keepOutput(session.host);
    const { output } = this;
    this.heal();
    Object.assign(session, { killAfter: undefined, isFaulty: true });
    const closed = await session.call(client, { name: "close" }).catch(ignore);
    await this.#end(closed !== undefined && closed !== FAILED, this.entries[length]);
    this.entries.length = length;
    this.output = output;
  }

  #keepOutput(host: Host): void {
    const printed = host.takeOutput();
    if (printed.length > 0) this.output = printed;
  }

  #takeLog(host: Host): string {
    const log = host.takeLog();
    this.setup.hosts.readsBootId ||= readsBootId(log);
    return log;
  }

  async #end(hasClosed: boolean, cutAt?: Entry): Promise<void> {
    const { session, setup } = this;
    if (!session) return;
    const { host } = session;
    if (!hasClosed) await host.kill();
    this.#isLimited &&= hasClosed;
    this.heal();
    this.session = undefined;
    this.#keepOutput(host);
    const isSpent = !hasClosed || setup.isFresh || this.#hasSyncFault;
    try {
      this.recorder?.add(this.#takeLog(host), this.entries.slice(this.#firstEntry), !hasClosed, cutAt);
    } finally {
      await (isSpent ? setup.hosts.discard(host) : setup.hosts.giveBack(host));
    }
  }
}
