import { z } from "zod";
import type { Rules } from "../../../model/spec/index.js";
import type { History } from "../../history/index.js";

type Eventually<Value> = Value | Promise<Value>;

export interface TargetDelivery {
  readonly body: Uint8Array;
  /** Read only if the target offers `redelivered`. */
  readonly redelivered?: boolean | undefined;
  /** Resolves when the ack is durable. */
  ack(): unknown;
  /** Resolves when the message is ready again. */
  requeue?(): unknown;
}

export interface TargetQueue {
  /** Resolves when the message is durable. `persistent` is false only if the target offers `transient`. */
  publish(body: Buffer, options: { readonly persistent: boolean }): unknown;
  /** The oldest ready message. It does not wait for one. */
  fetch(): Eventually<TargetDelivery | undefined | null>;
  close(): unknown;
}

/** What each waiver lets a queue do. */
const WAIVERS = {
  order: "messages may come in any order",
  requeueOrder: "a message that was fetched and not acked may come back at any place",
  emptyBodies: "no empty body is published",
  durableAcks: "after a crash, what was acked since the last close may come back",
  midCallKills: "kills and power losses come only between calls",
  kills: "each kill or power loss is replaced by a close",
  powerLoss: "each power loss is replaced by a kill",
  creation: "all that the first open writes is safely on disk once it returns",
  ioFaults: "no write or sync fails",
  overlap: "calls are made one at a time",
  durability: "any message may be lost when the queue is reopened",
} as const;

export type Waiver = keyof typeof WAIVERS;

const OFFERS = ["transient", "redelivered"] as const;
const LONGEST_TIMEOUT_MS = 3_600_000;

export const waiversSchema = z.array(z.enum(Object.keys(WAIVERS) as Waiver[]));

export const termsSchema = z.strictObject({
  waives: waiversSchema.default([]),
  offers: z.array(z.enum(OFFERS)).default([]),
  maxBodyBytes: z.int().min(1).optional(),
  timeoutMs: z.int().min(1).max(LONGEST_TIMEOUT_MS).default(5000),
  properties: z.array(z.string()),
});

/** What a target declares, with the defaults filled in. */
export type Terms = z.infer<typeof termsSchema>;

/** The default export of a target's file. */
export interface TargetModule {
  /** `dir` exists. It is empty at first, and the same after each restart or crash. */
  open(dir: string): Eventually<TargetQueue>;
  readonly waives?: readonly Waiver[];
  readonly offers?: readonly (typeof OFFERS)[number][];
  /** Larger bodies are cut to this size. */
  readonly maxBodyBytes?: number;
  /** A call that takes longer has hung. Default 5000. */
  readonly timeoutMs?: number;
  /** Your own promises, by name. Each is given every history that is judged, and fails by throwing or giving false. */
  readonly properties?: Readonly<Record<string, (history: History) => unknown>>;
}

/** What a run against a target with these terms leaves unproved. */
export function notesOn({ waives, maxBodyBytes }: Terms): string[] {
  return [
    ...waives.map((waiver) => `The target waives ${waiver}: ${WAIVERS[waiver]}.`),
    ...(maxBodyBytes === undefined ? [] : [`No body was larger than the target's limit of ${maxBodyBytes} bytes.`]),
  ];
}

export function rulesOf({ waives, offers }: Terms): Rules {
  const owes = (waiver: Waiver): boolean => !waives.includes(waiver);
  return {
    order: owes("order"),
    requeueOrder: owes("requeueOrder"),
    durability: owes("durability"),
    durableAcks: owes("durableAcks"),
    redelivered: offers.includes("redelivered"),
  };
}
