// The order in which the page tells the events of a step.
import { afterAll, expect, test, vi } from "vitest";
import { story } from "../tools/viewer/browser/story.js";
import { record } from "../tools/viewer/record.js";

/** As much of an element as the story needs. Its text has a line for each paragraph and list item. */
const createElement = (tag) => ({
  style: {},
  setAttribute() {},
  replaceChildren(...children) {
    this.toString = () => children.join("") + (tag === "p" || tag === "li" ? "\n" : "");
  },
});
vi.stubGlobal("document", { createElement });
afterAll(() => vi.unstubAllGlobals());

async function linesAt(step, ...steps) {
  const recording = await record("trace.json", { version: 1, steps });
  const [, ...parts] = story(recording.frames[step - 1], recording).filter(Boolean);
  return parts.join("").split("\n");
}

/** The lines that hold any of `phrases` hold just these, in this order. */
function expectOrder(lines, phrases) {
  expect(lines.flatMap((line) => phrases.find((phrase) => line.includes(phrase)) ?? [])).toEqual(phrases);
}

const publish = { op: "publish", size: 20 };

test("an open that fails comes after the crash, and before the open that recovers", async () => {
  const lines = await linesAt(3, publish, { op: "fault", kind: "failedRead" }, { op: "crash" });
  expectOrder(lines, ["Power is lost", "open → failed", "The read of", "open → done", "Kept:"]);
});

test("each crash comes after the call that it cuts off", async () => {
  const crash = { op: "crash", by: "kill", after: 0, again: [{ by: "power", after: 1 }] };
  const lines = await linesAt(3, publish, crash, publish);
  expectOrder(lines, ["message → cut off", "is killed", "open → cut off", "Power is lost", "open → done", "Kept:"]);
});

test("calls that are left out are counted on their own side of a crash", () => {
  const frame = {
    number: 1,
    calls: [{ step: 1, text: "fetch", result: "gave nothing", outcome: "done", from: 0, to: 1 }],
    earlierCalls: 5,
    incidents: [{ kind: "crash", text: "Power is lost.", callsBefore: 2 }],
    moves: [],
    warnings: [],
  };
  const lines = story(frame, { frames: [frame] })
    .join("")
    .split("\n");
  expectOrder(lines, ["2 earlier calls", "Power is lost", "3 earlier calls", "fetch → gave nothing"]);
});
