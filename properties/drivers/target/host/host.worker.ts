// The process in which a target runs. One starts for each kill, so it imports nothing heavy.
import { inspect } from "node:util";
import type { TargetDelivery, TargetModule, TargetQueue } from "../contract.js";
import { watchFileChanges, withMoments } from "./moments.js";
import type { Call, Fetched, Reply, Request } from "./protocol.js";

class Misshapen extends Error {}

const send = (process.send as (reply: Reply) => void).bind(process);
const deliveries = new Map<number, TargetDelivery>();
let target: TargetModule;
let queue: TargetQueue;

const show = (value: unknown): string => inspect(value, { depth: 1, maxStringLength: 40, breakLength: Infinity });

function requireMethods(value: unknown, what: string, names: readonly string[]): void {
  const missing = names.filter((name) => typeof (value as Record<string, unknown> | null)?.[name] !== "function");
  if (missing.length > 0) throw new Misshapen(`${what} has no ${missing.join("(), ")}(): it is ${show(value)}`);
}

async function load(url: string): Promise<unknown> {
  const exported = (await import(url)).default;
  // Outside an ESM package, `export default` is compiled to CommonJS and arrives one level down.
  target = exported?.__esModule ? exported.default : exported;
  requireMethods(target, "its default export", ["open"]);
  const { waives, offers, maxBodyBytes, timeoutMs } = target;
  return { waives, offers, maxBodyBytes, timeoutMs };
}

async function fetch(handle: number): Promise<Fetched | undefined> {
  const delivery = await queue.fetch();
  if (delivery === undefined || delivery === null) return undefined;
  requireMethods(delivery, "the delivery", ["ack"]);
  const { body, redelivered } = delivery;
  if (!(body instanceof Uint8Array)) throw new Misshapen(`the delivery's body is no Buffer: it is ${show(body)}`);
  deliveries.set(handle, delivery);
  return {
    body: Buffer.from(body),
    redelivered: typeof redelivered === "boolean" ? redelivered : undefined,
    canRequeue: typeof delivery.requeue === "function",
  };
}

async function perform(call: Call): Promise<unknown> {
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
      return fetch(call.handle);
    case "ack":
    case "requeue":
      return void (await deliveries.get(call.handle)?.[call.name]?.());
    case "close":
      return void (await queue.close());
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

async function answer({ call, killAfter }: Request): Promise<Reply> {
  let moments = 0;
  function stopIfDue(moment: string): void {
    if (moments++ !== killAfter) return;
    send({ varq: "stopped", moment });
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }
  try {
    const value = await (killAfter === undefined ? perform(call) : withMoments(() => perform(call), stopIfDue));
    return { varq: "returned", value, moments };
  } catch (error) {
    if (error instanceof Misshapen) return { varq: "misshapen", text: error.message };
    return { varq: "threw", text: describeThrown(error) };
  }
}

watchFileChanges();
process.on("message", async (request: Request) => send(await answer(request)));
