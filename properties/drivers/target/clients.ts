import type { Step, StepOf } from "../../trace/schema.js";
import { select, sizesOf } from "../../trace/steps.js";
import { bodyOf } from "../engine/bodies.js";
import type { Terms } from "./contract.js";
import type { Fetched } from "./host/protocol.js";
import { type Client, FAILED, type Session } from "./session.js";

interface Held {
  readonly handle: number;
  /** 0 for a body that was never published. */
  readonly serial: number;
  readonly canRequeue: boolean;
}

const keyOf = (body: Buffer): string => `${body.length} ${body.toString("latin1", 0, 16)}`;

/** Turns each step into a client, which makes that step's calls one after another. */
export class Clients {
  published = 0;
  /** Fetched from the open queue, and neither acked nor requeued. */
  held: Held[] = [];
  #serials = new Map<string, number>();

  constructor(
    private readonly terms: Terms,
    private readonly seed: number,
  ) {}

  /** A copy for a run that continues from this point, after a crash. */
  fork(): Clients {
    const copy = new Clients(this.terms, this.seed);
    copy.published = this.published;
    copy.#serials = new Map(this.#serials);
    return copy;
  }

  /** Gives a note on what happened, or undefined if the step is not a call that a target has. */
  async perform(step: Step, session: Session, client: Client): Promise<string | undefined> {
    switch (step.op) {
      case "publish":
      case "publishBatch":
        return listed("published", await this.#publish(step, session, client));
      case "fetch":
      case "fetchBatch":
      case "consume": {
        const most = step.op === "fetch" ? 1 : step.op === "consume" ? step.count : step.max;
        return listed("delivered", await this.take(session, client, most, false));
      }
      case "drain":
        return listed("delivered and acked", await this.take(session, client, Infinity, true));
      case "ack":
      case "requeue": {
        const oldestFirst = this.held.toSorted((a, b) => a.serial - b.serial);
        const chosen = select(oldestFirst, step).filter(({ canRequeue }) => step.op === "ack" || canRequeue);
        return listed(step.op === "ack" ? "acked" : "requeued", await this.#settle(step.op, chosen, session, client));
      }
      default:
        return undefined;
    }
  }

  /** Fetches until the queue is empty, or has given more than was ever published. Gives the serials. */
  async take(session: Session, client: Client, most: number, acks: boolean): Promise<number[]> {
    const serials: number[] = [];
    while (serials.length < most && serials.length <= this.published) {
      const answer = await session.call<Fetched | undefined>(client, { name: "fetch" }, { op: "fetch" });
      if (answer === FAILED || answer.value === undefined) break;
      const { body, canRequeue } = answer.value;
      const held = { handle: answer.id, serial: this.#serials.get(keyOf(body)) ?? 0, canRequeue };
      serials.push(held.serial);
      if (acks) await this.#settle("ack", [held], session, client);
      else this.held.push(held);
    }
    return serials;
  }

  async #publish(step: StepOf<"publish" | "publishBatch">, session: Session, client: Client): Promise<number[]> {
    const { waives, offers, maxBodyBytes = Infinity } = this.terms;
    const persistent = step.persistent !== false || !offers.includes("transient");
    const serials: number[] = [];
    for (const wanted of sizesOf(step)) {
      const size = Math.min(Math.max(wanted, waives.includes("emptyBodies") ? 1 : 0), maxBodyBytes);
      const body = bodyOf(this.seed, this.published, size, step.fill);
      const serial = ++this.published;
      this.#serials.set(keyOf(body), serial);
      const judged = { op: "publish", messages: [{ serial, body, persistent }] } as const;
      if ((await session.call(client, { name: "publish", body, persistent }, judged)) !== FAILED) serials.push(serial);
    }
    return serials;
  }

  async #settle(op: "ack" | "requeue", chosen: readonly Held[], session: Session, client: Client): Promise<number[]> {
    this.held = this.held.filter((held) => !chosen.includes(held));
    const serials: number[] = [];
    for (const { handle, serial } of chosen) {
      const answer = await session.call(client, { name: op, delivery: handle }, { op, handles: [handle] });
      if (answer !== FAILED) serials.push(serial);
    }
    return serials;
  }
}

function listed(verb: string, serials: readonly number[]): string {
  const names = serials.map((serial) => serial || "an unknown body");
  if (names.length > 6) return `${verb} ${names.length} messages: ${names[0]}, ..., ${names.at(-1)}`;
  return `${verb} ${names.join(", ") || "nothing"}`;
}
