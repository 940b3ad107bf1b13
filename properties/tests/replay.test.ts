import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import * as model from "../../model/index.js";
import { Draw } from "../disk/draw.js";
import { fileFates } from "../disk/file-fates.js";
import { Volume } from "../disk/volume.js";
import { replay, UsageError } from "../index.js";
import { replayCommand } from "../tools/cli/replay.js";
import { modelView } from "../tools/viewer/model-view.js";
import { movesOf } from "../tools/viewer/moves.js";

const directory = await mkdtemp(join(tmpdir(), "varq-replay-"));
afterAll(() => rm(directory, { recursive: true }));
afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

const TRACE = {
  version: 1,
  about: "</script><!-- \u001b[2J $& $'",
  options: { pageEntries: 1, readAheadBytes: 0 },
  steps: [{ op: "publishBatch", sizes: [100, 100] }, { op: "squeeze", bytes: 0 }, { op: "fetch" }],
};

async function run(trace, ...options) {
  const file = join(directory, "trace.json");
  await writeFile(file, JSON.stringify(trace));
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await replayCommand.parseAsync([file, ...options], { from: "user" });
  return log.mock.calls.join("\n");
}

describe("varq replay", () => {
  test("prints a row a step, with the lanes and the reads", async () => {
    const printed = await run(TRACE);
    const [heading, ...rows] = printed.split("\n").slice(1, 5);
    const column = (name) => rows.map((row) => row.slice(heading.indexOf(name)).split("  ")[0]);
    expect(["q4", "q3", "delta", "unacked", "reads"].map(column)).toEqual([
      ["α0 α1", ".", "."],
      [".", "γ0", "γ1"],
      [".", "δ1", "."],
      [".", ".", "γ0"],
      [expect.any(String), "0", "2"],
    ]);
    expect(printed).not.toContain("\u001b");
    expect(process.exitCode).toBe(0);
  });

  test("has columns for delayed and dead messages only if there are any", async () => {
    expect(await run(TRACE)).not.toMatch(/delayed|dead/);
    const steps = [{ op: "publish", size: 1, delayMs: 5 }, { op: "clock", jumpMs: 5 }, { op: "fetch" }, { op: "bury" }];
    const printed = await run({ version: 1, steps });
    expect(printed).toMatch(/q1 +delayed +dead +reads/);
    expect(printed).toMatch(/Message 0 fell due\.\n.*delivered 0\n.* \. +0 +\d+ +\d+ +\d+ +buried 0/);
  });

  test("says where a crash strikes, and which messages and acks it loses", async () => {
    const steps = [
      { op: "publishBatch", sizes: [10, 10] },
      { op: "publish", size: 10, persistent: false },
      { op: "fetch" },
      { op: "ack" },
      { op: "crash", after: 0, survival: { sectors: "none", lengths: "none", names: "none" } },
      { op: "publish", size: 10 },
    ];
    const printed = await run({ version: 1, steps });
    expect(printed).toContain("A power loss is armed, to strike at the next disk operation.");
    expect(printed.split("\n").flatMap((line) => line.split("| ").slice(1))).toEqual([
      expect.stringMatching(/^Power is lost during the .* In flight: publish\.$/),
      "Kept: message 1.",
      "Lost: message 2, which was transient.",
      "Lost: 1 message, whose publish was not confirmed.",
      "Acks lost: message 0 came back.",
    ]);
  });

  test("prints JSON alone, and writes a page that holds the trace's text only as data", async () => {
    const file = join(directory, "new/page.html");
    const { holds, traces } = JSON.parse(await run(TRACE, "--json", "--html", file));
    const [, data] = /id="recordings">(.*?)<\/script>/s.exec(await readFile(file, "utf8"));
    expect(holds).toBe(true);
    expect(traces[0].about).toBe(TRACE.about);
    expect(data).not.toContain("<");
    expect(JSON.parse(data)).toEqual(traces);
  });

  test.each([
    [{ ...TRACE, steps: [{ op: "fetch" }, { op: "publish", size: "9" }] }, [], 'trace.json: step 2, field "size"'],
    [TRACE, ["--html", join(directory, "trace.json")], "looks like a trace"],
    [TRACE, ["--html", directory], "cannot be written"],
  ])("refuses bad input with its cause (%#)", async (trace, options, cause) => {
    const error = await run(trace, ...options).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(cause);
  });

  test("is also a call, which checks the trace that it is given", async () => {
    expect((await replay(TRACE)).counts.steps).toBe(3);
    await expect(replay({ version: 1, steps: [{ op: "peek" }] })).rejects.toThrow('step 1, field "op"');
  });
});

test("a crash's account of a file tells synced bytes from those that were kept or lost", () => {
  const before = new Volume();
  const inode = before.find("/log", true);
  before.write(inode, "/log", Buffer.alloc(100, 1), 0, false);
  before.settle("/log");
  before.write(inode, "/log", Buffer.alloc(1000, 2), 100, false);
  before.find("/new", true);
  const after = before.clone();
  after.losePower(new Draw(0), { sectors: "first", lengths: "all", names: "none", filler: "zeros" });
  expect(fileFates([before, before.paths()], [after, after.paths()])).toEqual([
    { path: "/log", pathAfter: "/log", synced: 100, kept: 412, lost: 588, bytesAfter: 1100 },
    { path: "/new", synced: 0, kept: 0, lost: 0, bytesAfter: 0 },
  ]);
});

describe("a frame", () => {
  const ALL = { held: Infinity, alphas: Infinity, rolled: Infinity };
  const publish = (ids) => (queue) =>
    model.publish(
      queue,
      ids.map((id) => ({ id, persistent: id !== 1, empty: false })),
    );
  const page = (queue) => model.page(queue, ALL);
  const play = (queue, operations) =>
    operations.reduce(({ next, handovers }, operate) => {
      const step = operate(next);
      return { next: step.next, handovers: [...handovers, ...step.handovers] };
    }, model.step(queue));
  const paged = play(model.emptyQueue(1), [publish([0, 1]), page]).next;

  test.each([
    ["publish", [publish([2]), page], { "publish → q1": [2], "q1 → q2": [2], "q2 → delta": [2] }],
    ["fetchBatch", [model.fetch, model.fetch], { "q3 → consumer": [0, 1], "delta → q3": [1] }],
    ["drain", [model.fetch, (q) => model.ack(q, [0])], { "q3 → consumer": [0], "delta → q3": [1] }],
    ["restart", [model.restart], { "recovery → q3": [0] }],
  ])("names the messages that take each move of a %s", (op, operations, expected) => {
    const { next, handovers } = play(paged, operations);
    expect([...movesOf(handovers, op === "drain" ? [0] : [], paged, next)]).toEqual(Object.entries(expected));
  });

  test("keeps short lanes whole, and the two ends of a long one", () => {
    const ids = Array.from({ length: 5000 }, (_, at) => at + 2);
    const { lanes } = modelView(publish(ids)(paged).next, () => 7, new Set([1]));
    expect(lanes.delta).toEqual({
      count: 1,
      oldest: [{ id: 1, state: "delta", persistent: false, size: 7, moved: true }],
      newest: [],
    });
    const { count, oldest, newest } = lanes.q1;
    expect([count, oldest[0].id, newest.at(-1).id]).toEqual([5000, 2, 5001]);
    expect(oldest.length + newest.length).toBeLessThan(22);
  });
});
