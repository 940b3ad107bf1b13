import { UsageError } from "../../common/exit.js";
import type { Event, Call as SpecCall } from "../../history/index.js";
import { Broken } from "./broken.js";
import type { Answer, Host } from "./host/host.js";
import { NOT_A_TARGET } from "./host/hosts.js";
import type { Call, Fetched } from "./host/protocol.js";

/** An event of a run. Opens and closes have entries too, though the history has no event for their start. */
export interface Entry {
  readonly stepIndex: number;
  /** What the host wrote among its system calls, as in "end 12". */
  readonly mark?: string;
  readonly call?: Call["name"];
  readonly event?: Event | undefined;
}

/** The step that makes a call. */
export interface Client {
  readonly stepIndex: number;
  /** Its first call starts once this many file operations have finished. */
  startAfter?: number | undefined;
}

/** Thrown when a call has reached the moment of the armed kill. */
export class Struck extends Error {}

/** The call failed while a fault allowed it to. */
export const FAILED = Symbol("failed");

/** A hang is allowed during a fault, so a short timeout cannot cause a false failure. */
const FAULTY_PATIENCE_MS = 500;

let lastId = 0;

/** One queue in one process, from its open to its end. It turns calls and their answers into entries. */
export class Session {
  /** Once a fault is armed, any call may fail, hang or end the process. */
  isFaulty = false;
  /** A call hung or the process ended, so nothing more can be asked. */
  isLost = false;
  /** How many moments (see host/moments.ts) are left until the armed kill, if there is one. */
  killAfter: number | undefined;
  #inFlight = 0;

  constructor(
    readonly host: Host,
    private readonly entries: Entry[],
    private readonly timeoutMs: number,
    private readonly onAnswer: (name: Call["name"], ms: number) => void,
  ) {}

  /** Gives the call's id with its result. Rejects with `Struck`, or with `Broken` if the target fails with no excuse. */
  async call<Value>(
    client: Client,
    call: Call,
    judged?: SpecCall,
  ): Promise<{ id: number; value: Value } | typeof FAILED> {
    if (this.isLost) return FAILED;
    const [id, startMs, { stepIndex, startAfter }] = [++lastId, performance.now(), client];
    client.startAfter = undefined;
    const enter = (edge: string, event: Event | undefined) =>
      this.entries.push({ stepIndex, mark: `${edge} ${id}`, call: call.name, event });
    enter("start", judged && { kind: "start", key: id, call: judged });
    const timeoutMs = this.isFaulty ? Math.max(FAULTY_PATIENCE_MS, this.timeoutMs / 10) : this.timeoutMs;
    const killAfter = this.#inFlight++ === 0 ? this.killAfter : undefined;
    const answer = await this.host.call({ id, call, killAfter, startAfter }, timeoutMs);
    this.#inFlight--;
    if (answer.varq === "returned") {
      this.onAnswer(call.name, performance.now() - startMs);
      if (killAfter !== undefined) this.killAfter = killAfter - answer.moments;
      const received = call.name === "fetch" && { received: receivedOf(id, answer.value as Fetched | undefined) };
      const closed = call.name === "close" ? ({ kind: "stop", by: "close" } as const) : undefined;
      enter("end", judged ? { kind: "end", key: id, outcome: "done", ...received } : closed);
      return { id, value: answer.value as Value };
    }
    this.isLost ||= answer.varq !== "threw";
    if (answer.varq === "stopped") throw new Struck(`${call.name}(), ${answer.moment}`);
    if (!this.isFaulty || answer.varq === "misshapen") throw complaint(call, answer, timeoutMs);
    if (answer.varq === "threw") enter("end", judged && { kind: "end", key: id, outcome: "failed" });
    return FAILED;
  }
}

function receivedOf(handle: number, fetched: Fetched | undefined) {
  return fetched ? [{ handle, body: fetched.body, redelivered: fetched.redelivered }] : [];
}

function complaint({ name }: Call, answer: Answer, timeoutMs: number): Error {
  switch (answer.varq) {
    case "ended":
      return new Broken("exits", `${name}() to finish`, `the process ${answer.how}`);
    case "threw":
      return new Broken("throws", `${name}() to succeed`, `${name}() threw ${answer.text}`);
    case "misshapen":
      if (name === "fetch") return new Broken("shape", "{ body: Buffer, ack() } or undefined", answer.text);
      return new UsageError(`Not a target: ${answer.text}. ${NOT_A_TARGET}`);
    default: {
      const hint = name === "fetch" ? " (on an empty queue it must give undefined, not wait)" : "";
      return new Broken("hangs", `${name}() to finish within ${timeoutMs} ms${hint}`, `${name}() is still running`);
    }
  }
}
