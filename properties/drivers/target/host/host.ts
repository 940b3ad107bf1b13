import { once } from "node:events";
import { UsageError } from "../../../common/exit.js";
import { type Tethered, tether } from "../../process/tether.js";
import { Broken } from "../broken.js";
import type { Call, Reply, Request } from "./protocol.js";

export type Answer = Extract<Reply, { varq: "returned" | "stopped" }>;

const SHOWN_OUTPUT_LINES = 20;

/** The suite's end of one process that hosts a target. */
export class Host {
  readonly #process: Tethered;
  readonly #ended: Promise<unknown>;
  #onReply: ((reply: Reply | "ended" | "late") => void) | undefined;

  constructor(command: readonly string[]) {
    this.#process = tether(command, process.cwd(), process.env, { ipc: true });
    const { child } = this.#process;
    child.on("message", (reply: Reply | null) => reply?.varq && this.#onReply?.(reply));
    this.#ended = once(child, "close").then(() => this.#onReply?.("ended"));
  }

  /** Rejects with `Broken` if the target throws, exits, hangs or gives a misshapen delivery. */
  async call(request: Request, timeoutMs: number): Promise<Answer> {
    const reply = await this.#exchange(request, timeoutMs);
    const call = request.call.name === "load" ? "the import" : `${request.call.name}()`;
    if (reply === "late") {
      const hint = request.call.name === "fetch" ? " (on an empty queue it must give undefined, not wait)" : "";
      throw this.#broken("hangs", `${call} to finish within ${timeoutMs} ms${hint}`, `${call} is still running`);
    }
    if (reply === "ended") {
      const { exitCode, signalCode } = this.#process.child;
      const how = signalCode === null ? `exited with status ${exitCode}` : `died of ${signalCode}`;
      throw this.#broken("exits", `${call} to finish`, `the process ${how}`);
    }
    if (reply.varq === "threw") throw this.#broken("throws", `${call} to succeed`, `${call} threw ${reply.text}`);
    if (reply.varq === "misshapen") throw misshapen(request.call, reply.text);
    return reply;
  }

  /** SIGKILL, for the process and its group. */
  async kill(): Promise<void> {
    await Promise.all([this.#process.end("SIGKILL"), this.#ended]);
  }

  #exchange(request: Request, timeoutMs: number): Promise<Reply | "ended" | "late"> {
    if (!this.#process.running()) return this.#ended.then(() => "ended");
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.#onReply?.("late"), timeoutMs);
      this.#onReply = (reply) => {
        clearTimeout(timer);
        resolve(reply);
      };
      // A send fails only if the process is gone, which is reported as such.
      this.#process.child.send(request, () => {});
    });
  }

  #broken(promise: "hangs" | "exits" | "throws", expected: string, actual: string): Broken {
    const lines = this.#process.output().trim().split("\n").slice(-SHOWN_OUTPUT_LINES);
    const printed = lines.join("") === "" ? [] : ["It last printed:", ...lines.map((line) => `| ${line}`)];
    return new Broken(promise, expected, [...actual.split("\n"), ...printed].join("\n    "));
  }
}

function misshapen({ name }: Call, text: string): Error {
  if (name === "fetch") return new Broken("shape", "{ body: Buffer, ack() } or undefined", text);
  return new UsageError(
    `Not a target: ${text}. A target is \`export default { open(dir) }\`, whose open() gives { publish(body), fetch(), close() }.`,
  );
}
