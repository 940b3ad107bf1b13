// The history that a process logs before it is killed. Each body is written as its serial and size.
import type { Event } from "../../history/index.js";
import { TAGGED_BYTES } from "../engine/bodies.js";
import { bodyFor, serialOf } from "./bodies.js";

/** A start is written before its call, and an end after it. */
export type Note = Event | { readonly kind: "opening" } | { readonly kind: "opened" };

export function lineOf(note: Note): string {
  // A replacer would be too late: a buffer turns itself into an array of numbers first.
  const shorten = <Item extends { readonly body?: Buffer | undefined }>({ body, ...rest }: Item) => {
    const serial = body && serialOf(body);
    return { ...rest, body: serial === undefined ? body?.toString("base64") : [serial, body?.length] };
  };
  const messages = note.kind === "start" && note.call.op === "publish" && note.call.messages.map(shorten);
  const received = note.kind === "end" && note.received?.map(shorten);
  return `${JSON.stringify({ ...note, ...(messages && { call: { op: "publish", messages } }), ...(received && { received }) })}\n`;
}

export function noteOf(line: string): Note {
  return JSON.parse(line, (key, value) => {
    if (key !== "body") return value;
    return typeof value === "string" ? Buffer.from(value, "base64") : bodyFor(value[0], value[1] - TAGGED_BYTES);
  });
}
