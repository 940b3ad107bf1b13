// Turns the fields of a step into the arguments of its call.
import { runInNewContext } from "node:vm";
import type { PublishOptions } from "../../impl/index.js";
import type { StepOf } from "./schema.js";

type Publish = StepOf<"publish" | "publishBatch">;

/** A `Uint8Array` from another realm, as under a test runner's sandbox. It fails `instanceof Uint8Array`. */
const ForeignBytes: Uint8ArrayConstructor = runInNewContext("Uint8Array");
const MARGIN_BYTES = 3;

/** `text` over and over, then the serial's digits, to exactly `size` bytes of UTF-8. */
export function stringOf(text: string, serial: number, size: number): string {
  const whole = text.repeat(Math.floor(size / Buffer.byteLength(text)));
  return whole + "".padEnd(size - Buffer.byteLength(whole), String(serial));
}

export function optionsOf({
  persistent,
  text = "x",
  headers: pairs,
  headerBytes,
  delayMs,
  ttlMs,
}: Publish): PublishOptions | undefined {
  const headers = (pairs ?? headerBytes) === undefined ? undefined : Object.fromEntries(pairs ?? []);
  if (headers && headerBytes !== undefined) {
    headers.pad = "";
    const room = Math.max(headerBytes - Buffer.byteLength(JSON.stringify(headers)), 0);
    const textBytes = Buffer.byteLength(JSON.stringify(text)) - '""'.length;
    headers.pad = text.repeat(Math.floor(room / textBytes)) + "x".repeat(room % textBytes);
  }
  return (persistent ?? headers ?? delayMs ?? ttlMs) === undefined
    ? undefined
    : { persistent, headers, delayMs, ttlMs };
}

/** What to publish so that `body` is stored. Bytes are a copy, which the caller may overwrite. */
export function argumentOf(step: Publish, serial: number, body: Buffer): Uint8Array | string {
  if (step.text !== undefined) return stringOf(step.text, serial, body.length);
  if (step.fill === "text") return body.toString();
  if (step.view === undefined) {
    const copy = Buffer.from(body);
    return (serial + body.length) % 2 === 0 ? copy : new Uint8Array(copy.buffer, copy.byteOffset, copy.length);
  }
  const margin = step.view === "whole" ? 0 : MARGIN_BYTES;
  const Memory = step.view === "shared" ? SharedArrayBuffer : ArrayBuffer;
  const View = step.view === "foreign" ? ForeignBytes : Uint8Array;
  const view = new View(new Memory(body.length + 2 * margin) as ArrayBuffer, margin, body.length);
  view.set(body);
  return view;
}
