// What a driver saw, in the order that it saw it. Every driver records this, and one checker judges it.
import type { Answer, Call, Stop } from "../../model/spec/index.js";

export type { Call, Message, Received } from "../../model/spec/index.js";

export type Event =
  /** No two calls in flight have the same `key`. */
  | { readonly kind: "start"; readonly key: number; readonly call: Call }
  | ({ readonly kind: "end"; readonly key: number } & Answer)
  /** It cuts off the calls in flight. What follows it comes after the next open. */
  | ({ readonly kind: "stop" } & Stop);

export type History = readonly Event[];
