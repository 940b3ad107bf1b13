import { inspect } from "node:util";

// A chain of causes may be cyclic.
const MOST_DEPTH = 4;

/** Describes an error in one line, with its causes: Node's `fetch`, for one, says only "fetch failed" by itself. */
export function reasonOf(error: unknown, depth = 0): string {
  const { name, message, cause, errors } = (error ?? {}) as Partial<AggregateError>;
  if (typeof name !== "string" || typeof message !== "string") {
    return typeof error === "string" ? error : inspect(error, { breakLength: Infinity });
  }
  const own = message === "" ? name : `${name}: ${message}`;
  const under = cause ?? (Array.isArray(errors) ? errors[0] : undefined);
  return under === undefined || depth === MOST_DEPTH ? own : `${own}; caused by ${reasonOf(under, depth + 1)}`;
}
