// The process in which a target runs. One starts for each kill, so it imports nothing heavy.
import { openSync, writeSync } from "node:fs";
import { inspect } from "node:util";
import type { TargetDelivery, TargetModule, TargetQueue } from "../contract.js";
import { fileOperations, watchFileChanges, withMoments } from "./moments.js";
import type { BrokenProperty, Fetched, Loaded, Reply, Request } from "./protocol.js";

class Misshapen extends Error {}

const send = (process.send as (reply: Reply) => void).bind(process);
const deliveries = new Map<number, TargetDelivery>();
/** Given only if strace is recording this process. */
const markPrefix = process.argv[2];
const nowhere = openSync("/dev/null", "w");
const writeMark = writeSync;
let target: TargetModule;
let queue: TargetQueue;

const show = (value: unknown): string => inspect(value, { depth: 1, maxStringLength: 40, breakLength: Infinity });

function requireMethods(value: unknown, what: string, names: readonly string[]): void {
  const missing = names.filter((name) => typeof (value as Record<string, unknown> | null)?.[name] !== "function");
  if (missing.length > 0) throw new Misshapen(`${what} has no ${missing.join("(), ")}(): it is ${show(value)}`);
}

async function load(url: string): Promise<Loaded> {
  const exported = (await import(url)).default;
  // Outside an ESM package, `export default` is compiled to CommonJS and arrives one level down.
  target = exported?.__esModule ? exported.default : exported;
  requireMethods(target, "its default export", ["open"]);
  const { open: _, properties, ...rest } = target;
  requireMethods(properties, "`properties`", Object.keys(properties ?? {}));
  const declared = { ...rest, properties: Object.keys(properties ?? {}) };
  return { pid: process.pid, declared: JSON.parse(JSON.stringify(declared, (_, value) => plain(value))) };
}

const plain = (value: unknown): unknown => (["function", "bigint"].includes(typeof value) ? show(value) : value);

async function judge(history: unknown): Promise<BrokenProperty | undefined> {
  for (const [name, holds] of Object.entries(target.properties ?? {})) {
    try {
      if ((await holds(history as never)) === false) return { name, actual: "it gave false" };
    } catch (error) {
      return { name, actual: `it threw ${describeThrown(error)}` };
    }
  }
  return undefined;
}

async function fetch(id: number): Promise<Fetched | undefined> {
  const delivery = await queue.fetch();
  if (delivery === undefined || delivery === null) return undefined;
  requireMethods(delivery, "the delivery", ["ack"]);
  const { body, redelivered } = delivery;
  if (!(body instanceof Uint8Array)) throw new Misshapen(`the delivery's body is no Buffer: it is ${show(body)}`);
  deliveries.set(id, delivery);
  return {
    body: Buffer.from(body),
    redelivered: typeof redelivered === "boolean" ? redelivered : undefined,
    canRequeue: typeof delivery.requeue === "function",
  };
}

async function perform({ id, call }: Request): Promise<unknown> {
  switch (call.name) {
    case "load":
      return load(call.url);
    case "open":
      deliveries.clear();
      queue = await target.open(call.dir);
      return requireMethods(queue, "what open() gave", ["publish", "fetch", "close"]);
    case "publish":
      return void (await queue.publish(call.body, { persistent: call.persistent }));
    case "fetch":
      return fetch(id);
    case "ack":
    case "requeue":
      return void (await deliveries.get(call.delivery)?.[call.name]?.());
    case "close":
      return void (await queue.close());
    case "judge":
      return judge(call.history);
  }
}

/** The error and its causes, without the stack frames of Node, the compiler and this file. */
function describeThrown(error: unknown): string {
  if (!(error instanceof Error)) return show(error);
  const isOurs = (line: string): boolean =>
    /^\s+at /.test(line) && (line.includes(import.meta.url) || /node:|esbuild/.test(line));
  const lines = (error.stack ?? String(error)).split("\n").filter((line) => !isOurs(line));
  return [...lines, ...(error.cause === undefined ? [] : [`because of ${describeThrown(error.cause)}`])].join("\n");
}

function mark(word: string): void {
  if (markPrefix !== undefined) writeMark(nowhere, markPrefix + word);
}

async function answer(request: Request): Promise<Reply> {
  const { id, killAfter, startAfter } = request;
  let moments = 0;
  function stopIfDue(moment: string): void {
    if (moments++ !== killAfter) return;
    send({ id, varq: "stopped", moment });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }
  if (startAfter) await fileOperations(startAfter);
  mark(`start ${id}`);
  try {
    const value = await (killAfter === undefined ? perform(request) : withMoments(() => perform(request), stopIfDue));
    return { id, varq: "returned", value, moments };
  } catch (error) {
    if (error instanceof Misshapen) return { id, varq: "misshapen", text: error.message };
    return { id, varq: "threw", text: describeThrown(error) };
  } finally {
    mark(`end ${id}`);
  }
}

watchFileChanges();
process.on("message", (requests: Request[]) => {
  for (const request of requests) void answer(request).then(send);
});
