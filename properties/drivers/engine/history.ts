// What the client asked and what came back, as plain data. It is judged once the disk is idle or the process is dead.
import type { Delivery } from "../../../impl/types.js";

export interface Sent {
  readonly body: Buffer;
  readonly persistent: boolean;
}

/** A message that a fetch reported as damaged has only an id. */
export type Received = Delivery | { readonly id: number; readonly body?: undefined };

/** With neither field, the call is still in flight. */
export interface Outcome<Value> {
  value?: Value;
  error?: Error;
}

export interface PublishCall extends Outcome<readonly number[]> {
  readonly kind: "publish";
  readonly messages: readonly Sent[];
  /** The code that the contract refuses it with, whatever the queue holds. */
  readonly refusal: "TOO_LARGE" | undefined;
  readonly afterFailedSync: boolean;
  /** For a call that a crash cut off, worked out from what was found afterwards. */
  readonly presumedIds?: readonly number[];
}

export interface FetchCall extends Outcome<readonly Received[]> {
  readonly kind: "fetch";
  readonly max: number;
  readonly maxBytes: number;
}

export type Call =
  | PublishCall
  | FetchCall
  | ({ readonly kind: "ack"; readonly ids: readonly number[]; readonly atMs: number } & Outcome<true>)
  | ({ readonly kind: "requeue"; readonly ids: readonly number[] } & Outcome<true>)
  | ({ readonly kind: "purge" } & Outcome<number>)
  | ({ readonly kind: "squeeze" | "flush" | "close" } & Outcome<true>);

export interface History {
  /** In call order, which is the order that they must take effect in. */
  readonly calls: readonly Call[];
  /** Given to fetches and consumers that were waiting, which have no place in that order. */
  readonly handedOver: readonly Received[];
  /** A waiting fetch or consumer may have taken messages that a crash kept it from reporting. */
  readonly hasHiddenTakers: boolean;
}

export const isPending = (call: Outcome<unknown>): boolean => call.value === undefined && call.error === undefined;

export function couldBe(received: Received, sent: Sent): boolean {
  return received.body === undefined || (received.persistent === sent.persistent && received.body.equals(sent.body));
}
