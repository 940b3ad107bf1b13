import { isUtf8 } from "node:buffer";

// Not escaped by JSON, but acted on by terminals and editors: DEL, C1, line separators, direction marks and the BOM.
const LEFT_BY_JSON = /[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff]/g;

/** The same JSON, with no control character left in its strings. */
export function printableJson(json: string): string {
  return json.replace(LEFT_BY_JSON, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Escapes backslashes and control characters as JSON does, so that the text is safe to show on a terminal. */
export function printable(text: string): string {
  return printableJson(JSON.stringify(text).slice(1, -1).replaceAll('\\"', '"'));
}

export function isText(body: Buffer): boolean {
  return isUtf8(body) && !body.includes(0);
}
