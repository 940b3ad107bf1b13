import { resolve } from "node:path";
import { inspect, types } from "node:util";
import { QueueError } from "../errors.js";

export function badArgument(name: string, expected: string, actual: unknown): QueueError {
  const shown = inspect(actual, { depth: 0, maxStringLength: 40, maxArrayLength: 4, breakLength: Infinity });
  return new QueueError("BAD_ARGUMENT", `${name} must be ${expected}, but is ${shown}.`);
}

/** A whole number within bounds. With no upper bound, `Infinity` passes too. */
export function checkCount(name: string, value: unknown, least: number, most = Number.POSITIVE_INFINITY): number {
  if (typeof value === "number" && value >= least && value <= most && Math.floor(value) === value) return value;
  const bounds = most === Number.POSITIVE_INFINITY ? `of at least ${least}` : `from ${least} to ${most}`;
  throw badArgument(name, `a whole number ${bounds}`, value);
}

export function checkFlag(name: string, value: unknown): boolean {
  if (typeof value === "boolean") return value;
  throw badArgument(name, "true or false", value);
}

/** Accepts objects from any realm, but not a `Map` or an array. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

export function checkCallback(name: string, value: unknown): void {
  if (typeof value !== "function") throw badArgument(name, "a function", value);
}

/** A misspelt option would silently get its default, so it is refused. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  if (typeof options !== "object" || options === null) throw badArgument("options", "an object", options);
  for (const name in options) {
    if (!known.includes(name)) throw badArgument("An option's name", `one of ${known.join(", ")}`, name);
  }
}

/** Refuses options for a call that has none. Other extra arguments, such as those from `forEach`, are ignored. */
export function checkNoOptions(call: string, [options]: readonly unknown[]): void {
  if (!isPlainObject(options)) return;
  const [name] = Object.keys(options);
  if (name !== undefined)
    throw new QueueError("BAD_ARGUMENT", `${call} has no options, but was given ${inspect(name)}.`);
}

export function toPath(directory: unknown): string {
  if (typeof directory === "string" && directory !== "" && !directory.includes("\0")) return resolve(directory);
  throw badArgument("The directory", "a path", directory);
}

export function toBytes(body: unknown): Uint8Array {
  if (body instanceof Uint8Array) return checkReadable(body);
  if (typeof body === "string") return Buffer.from(body);
  // From another realm, as under a test runner that sandboxes its files.
  if (types.isUint8Array(body)) return checkReadable(body);
  throw badArgument("A body", "a Uint8Array or a string", body);
}

/** A view that has lost its memory looks empty, but copying it throws, which would leave a block half written. */
function checkReadable(body: Uint8Array): Uint8Array {
  try {
    // Not `length`: before Node 24, optimised code can give the length that a detached view had.
    if (body[0] === undefined) body.at(0);
    return body;
  } catch {
    throw new QueueError("BAD_ARGUMENT", "A body's ArrayBuffer is detached or has shrunk. Publish the body first.");
  }
}

export function toBodies(bodies: readonly unknown[]): Uint8Array[] {
  const all = new Array<Uint8Array>(bodies.length);
  for (let index = 0; index < all.length; index++) all[index] = toBytes(bodies[index]);
  return all;
}

export function toIds(ids: number | readonly number[]): readonly number[] {
  const list: readonly number[] = Array.isArray(ids) ? ids : [ids];
  // An index loop, because an iterator is five times slower on the mixed kinds of array that callers pass.
  for (let index = 0; index < list.length; index++) {
    if (!Number.isInteger(list[index])) throw badArgument("An id", "the `id` of a delivery", list[index]);
  }
  return list;
}
