// A delivered body is the published body, whatever callers do to their buffers.
// The client overwrites each buffer that it has published or received, and the history checker compares the bodies.
import type { Goals } from "./observation.js";
import { Violation } from "./violation.js";

export const INTEGRITY = {
  bytes: "Integrity: delivered bytes are the published bytes",
} as const;

const SCRIBBLE = 0xdd;

export function scribbleOn(body: Uint8Array): void {
  body.fill(SCRIBBLE);
}

/** The engine never touches a body that it has delivered. */
export function checkStillScribbled(id: number, body: Buffer): void {
  if (body.length === 0 || (body[0] === SCRIBBLE && body.compare(body, 1, body.length, 0, body.length - 1) === 0))
    return;
  throw new Violation(
    INTEGRITY.bytes,
    `the body delivered for message ${id} is the consumer's own`,
    "the engine changed it",
  );
}

export const INTEGRITY_GOALS: Goals = {
  "an empty body delivered": ({ delivered }) => delivered.some(({ body }) => body?.length === 0),
  "a body larger than a segment delivered": ({ delivered, settings }) =>
    delivered.some(({ body }) => (body?.length ?? 0) > settings.segmentBytes),
};
