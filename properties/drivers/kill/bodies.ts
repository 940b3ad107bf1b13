import { bodyOf, TAG, TAGGED_BYTES } from "../engine/bodies.js";

/** A body that says which message it is. */
export function bodyFor(serial: number, extraBytes: number): Buffer {
  return bodyOf(0, serial, TAGGED_BYTES + extraBytes);
}

/** Gives `undefined` unless `bodyFor` made the body. */
export function serialOf(body: Buffer): number | undefined {
  if (body.length < TAGGED_BYTES) return undefined;
  const serial = body.readUInt32LE(TAG.length);
  return body.equals(bodyFor(serial, body.length - TAGGED_BYTES)) ? serial : undefined;
}
