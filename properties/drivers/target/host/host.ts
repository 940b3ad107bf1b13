import { once } from "node:events";
import { closeSync, fstatSync, openSync, readSync, rmSync } from "node:fs";
import { type Tethered, tether } from "../../process/tether.js";
import type { Reply, Request } from "./protocol.js";

/** A reply, or why there was none. */
export type Answer = Reply | { readonly varq: "late" } | { readonly varq: "ended"; readonly how: string };

const SHOWN_OUTPUT_LINES = 12;

/** The checker's handle on one child process that runs a target. */
export class Host {
  /** Of Node itself, and not of strace. Known once the target is loaded. */
  pid = 0;
  /** How many queues it has been given. */
  uses = 0;
  logBytes = 0;
  /** The `Boot` that it was started in. Undefined if it sees the machine's real boot id. */
  boot: unknown;
  readonly #process: Tethered;
  readonly #ended: Promise<Answer>;
  readonly #waiting = new Map<number, (answer: Answer) => void>();
  #unsent: Request[] = [];

  /** `log` is where the command records system calls. */
  constructor(
    command: readonly string[],
    env: NodeJS.ProcessEnv,
    readonly log?: string,
  ) {
    this.#process = tether(command, process.cwd(), env, { ipc: true });
    const { child } = this.#process;
    child.on("message", (reply: Reply | null) => reply?.varq && this.#waiting.get(reply.id)?.(reply));
    this.#ended = once(child, "close").then(([status, signal]) => {
      const answer = { varq: "ended", how: signal ? `died of ${signal}` : `exited with status ${status}` } as const;
      for (const give of this.#waiting.values()) give(answer);
      return answer;
    });
  }

  get isRunning(): boolean {
    return this.#process.running();
  }

  call(request: Request, timeoutMs: number): Promise<Answer> {
    if (!this.isRunning) return this.#ended;
    return new Promise((resolve) => {
      const give = (answer: Answer): void => {
        clearTimeout(timer);
        this.#waiting.delete(request.id);
        resolve(answer);
      };
      // `setImmediate` lets a reply that arrived while this process was busy win over the timeout.
      const timer = setTimeout(() => setImmediate(give, { varq: "late" }), timeoutMs);
      this.#waiting.set(request.id, give);
      if (this.#unsent.push(request) === 1) setImmediate(() => this.#send());
    });
  }

  /** What strace has logged since this was last called. */
  takeLog(): string {
    const descriptor = openSync(this.log as string, "r");
    const bytes = Buffer.allocUnsafe(fstatSync(descriptor).size - this.logBytes);
    readSync(descriptor, bytes, 0, bytes.length, this.logBytes);
    closeSync(descriptor);
    this.logBytes += bytes.length;
    return bytes.toString("latin1");
  }

  /** The last lines that it printed since this was last called, made safe for a terminal. */
  takeOutput(): string[] {
    const lines = this.#process.takeOutput().split("\n").filter(Boolean);
    return lines.slice(-SHOWN_OUTPUT_LINES).map((line) => line.replace(/\p{Cc}/gu, " "));
  }

  /** SIGKILL, for the process and its group. */
  async kill(): Promise<void> {
    await Promise.all([this.#process.end("SIGKILL"), this.#ended]);
  }

  async discard(): Promise<void> {
    await this.kill();
    if (this.log !== undefined) rmSync(this.log, { force: true });
  }

  #send(): void {
    // A send fails only if the process is gone, which is reported as such.
    this.#process.child.send(this.#unsent, () => {});
    this.#unsent = [];
  }
}
