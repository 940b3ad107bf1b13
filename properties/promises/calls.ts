// The calls made on the engine, each with what came back.
import type { spec } from "../../model/index.js";
import type { Message, Received } from "../history/index.js";

/** With neither field, the call is still in flight. */
export interface Settled<Value> {
  value?: Value;
  error?: Error;
}

/** A message that a fetch reported as damaged has no body. */
export type Delivered = Received & { readonly id: number };

export interface PublishCall extends Settled<readonly number[]> {
  readonly kind: "publish";
  readonly messages: readonly Message[];
  readonly isTooLarge: boolean;
  readonly afterFailedSync: boolean;
}

export interface FetchCall extends Settled<readonly Delivered[]> {
  /**
   * A take is a fetch that waits, or one delivery to a consumer. Unlike a fetch, it may take effect after later calls.
   */
  readonly kind: "fetch" | "take";
  readonly max: number;
  readonly maxBytes: number;
}

export type EngineCall =
  | PublishCall
  | FetchCall
  | ({
      readonly kind: "ack" | "requeue";
      readonly ids: readonly number[];
      readonly delayMs?: number | undefined;
    } & Settled<true>)
  | ({ readonly kind: "bury"; readonly ids: readonly number[]; readonly reason: string } & Settled<true>)
  /** With no `ids`, `revivedIds` are all that were dead. */
  | ({
      readonly kind: "revive";
      readonly ids: readonly number[] | undefined;
      readonly revivedIds: readonly number[];
    } & Settled<number>)
  | ({ readonly kind: "browse"; readonly from: spec.State } & Settled<readonly Delivered[]>)
  | ({ readonly kind: "purge" } & Settled<number>)
  | ({ readonly kind: "squeeze" | "flush" | "close" } & Settled<true>);

/** A fetch or consumer that may outlast its step. */
export interface Waiter extends Settled<true> {
  readonly controller: AbortController;
  readonly waitMs: number;
  readonly startedMs: number;
  /** The fetch ended with nothing, or the consumer ended before it had its `count` of messages. */
  cameShort?: boolean;
}

export const isPending = (call: Settled<unknown>): boolean => call.value === undefined && call.error === undefined;

/** Fills in `settled` when the call settles, or at once if it throws. */
export function record<Value>(settled: Settled<Value>, start: () => Promise<Value>): Settled<Value> {
  const onError = (error: unknown): void => {
    settled.error = (error ?? new Error("a rejection with no reason")) as Error;
  };
  try {
    start().then((value) => {
      if (value === undefined) onError(new Error("the call resolved with undefined"));
      else settled.value = value;
    }, onError);
  } catch (error) {
    onError(error);
  }
  return settled;
}

export const mayBeCutShort = ({ max, maxBytes, value }: FetchCall): boolean =>
  Number.isFinite(maxBytes) && (value?.length ?? 0) < max;
