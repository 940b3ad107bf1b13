// Describes a path through the model, and turns it into a trace.
import * as model from "../../../model/index.js";
import type { Finding } from "../../drivers/engine/result.js";
import type { Step } from "../../trace/schema.js";
import type { Action } from "./actions.js";
import type { Counterexample } from "./search.js";

/** Large enough that index entries hardly count, so a limit in bytes comes to a number of bodies. */
const BODY_BYTES = 10_000;
const ROOMY_BYTES = 2 ** 20;

export function describeCounterexample({ violation, path }: Counterexample): string {
  const texts = path.map(({ action }) => describeAction(action));
  const width = Math.max(...texts.map((text) => text.length));
  return [
    `Broken promise: ${violation.promise}`,
    `  expected: ${violation.expected}`,
    `  actual:   ${violation.actual}`,
    ...path.map(
      ({ outcome }, at) =>
        `  ${String(at + 1).padStart(3)}  ${texts[at]?.padEnd(width)}  ${describeLanes(outcome.next)}`,
    ),
  ].join("\n");
}

function describeAction({ op, ...fields }: Action): string {
  const shown = Object.entries(fields).filter(([, value]) => value !== false);
  return [op, ...shown.map(([name, value]) => (value === true ? name : `${name}=${value}`))].join(" ");
}

function describeLanes(queue: model.Queue): string {
  const places = [...model.LANES, "unacked" as const].filter((place) => queue[place].length > 0);
  return places.map((place) => `${place} [${queue[place].map(({ id }) => id).join(" ")}]`).join("  ");
}

/**
 * The nearest that a trace comes to the path. A trace cannot dictate a quota or a crash's outcome, only a limit in
 * bytes and a seed, so the exact path goes in `about`.
 */
export function findingOf({ violation, path }: Counterexample, pageEntries: number, misreading?: string): Finding {
  const steps: Step[] = [];
  let before = model.emptyQueue(pageEntries);
  for (const [at, { action, outcome }] of path.entries()) {
    const later = path.slice(at + 1).map((move) => move.action.op);
    steps.push(stepOf(action, before, outcome.next, later.includes("crash")));
    // A quota pages once, but a memory limit would go on paging later publishes, so lift it.
    if (action.op === "page" && later.includes("publish")) steps.push({ op: "squeeze", bytes: ROOMY_BYTES });
    before = outcome.next;
  }
  const actions = path.map(({ action }) => describeAction(action)).join("; ");
  const subject = misreading === undefined ? "The model" : `A queue in which ${misreading}`;
  const about = `${subject} breaks "${violation.promise}" by this shortest path: ${actions}.`;
  return {
    trace: { version: 1, about, options: { pageEntries, readAheadBytes: 0 }, steps },
    failure: { ...violation, stepIndex: steps.length - 1 },
  };
}

function stepOf(action: Action, before: model.Queue, after: model.Queue, crashFollows: boolean): Step {
  const inFlight = crashFollows ? { await: false } : {};
  switch (action.op) {
    case "publish":
      return { op: "publish", size: action.empty ? 0 : BODY_BYTES, persistent: action.persistent, ...inFlight };
    case "ack":
    case "requeue":
      return { op: action.op, nth: before.unacked.findIndex(({ id }) => id === action.id) };
    case "page": {
      const bodies = [...model.ready(after), ...after.unacked].filter(({ inRam, empty }) => inRam && !empty).length;
      return { op: "squeeze", bytes: bodies === 0 ? 0 : (bodies + 0.75) * BODY_BYTES };
    }
    case "purge":
      return { op: "purge", ...inFlight };
    case "fetch":
    case "restart":
    case "crash":
      return { op: action.op };
    default:
      return { op: "flush" };
  }
}
