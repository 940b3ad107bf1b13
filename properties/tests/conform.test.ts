import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { UsageError } from "../common/exit.js";
import { conform } from "../search/conform/conform.js";
import { loadRecordings } from "../search/conform/recording.js";
import { MISREADINGS } from "../search/explore/misreadings.js";
import { conformCommand } from "../tools/cli/conform.js";

const FILE = fileURLToPath(new URL("../search/conform/recordings.jsonl", import.meta.url));
const recordings = await loadRecordings(FILE);
const [firstLine] = (await readFile(FILE, "utf8")).split("\n");
const directory = await mkdtemp(join(tmpdir(), "varq-conform-"));
afterAll(() => rm(directory, { recursive: true }));
afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

async function saved(content) {
  const file = join(directory, "recordings.jsonl");
  await writeFile(file, content);
  return file;
}

test("the model agrees with every recording of RabbitMQ", () => {
  expect(conform(recordings)).toEqual({
    recordings: 60,
    stepsInFull: 1952,
    stepsByDelivery: 1648,
    deliveries: 1123,
    redeliveries: 311,
    differences: [],
  });
});

test.each(Object.entries(MISREADINGS))("RabbitMQ does not follow the misreading %s", (_name, { rules }) => {
  expect(conform(recordings, rules).differences).not.toEqual([]);
});

describe("a changed recording differs at the changed step", () => {
  const afterRequeue = (steps, at) => steps.slice(0, at).some(({ op }) => op === "requeue");
  test.each([
    ["q4", "core", (step) => step.q4.includes(" ") && { q4: step.q4.split(" ").reverse().join(" ") }],
    ["q3", "core", (step) => step.q3.includes("i") && { q3: step.q3.replace("i", "") }],
    ["q2", "core", (step) => /\d$/.test(step.q2) && { q2: `${step.q2}i` }],
    ["q1", "core", (step) => step.q1 !== "" && { q1: step.q1.replace("r", "") }],
    ["pending", "core", (step) => step.pending.includes("r") && { pending: step.pending.replace("r", "") }],
    ["ready messages", "core", (step) => step.delta[1] > 0 && { delta: [0, step.delta[1] + 1, 99] }],
    [
      "delta's count",
      "core",
      (step) => step.q1 !== "" && { q1: "", delta: [0, step.delta[1] + step.q1.split(" ").length, 99] },
    ],
    ["storeReads", "core", (step) => step.storeReads === 1 && { storeReads: 0 }],
    ["indexReads", "core", (step) => step.indexReads === 1 && { indexReads: 2 }],
    ["acksPaged", "core", (step) => step.op === "squeeze" && step.pending === "" && { acksPaged: 1 }],
    ["alphasPaged", "core", (step) => step.op === "squeeze" && step.q4 + step.q1 === "" && { alphasPaged: 99 }],
    ["rolled", "core", (step) => step.op === "squeeze" && step.q3 === "" && { rolled: 1 }],
    ["ids", "core", (step) => step.op === "ack" && { ids: [...step.ids, 999] }],
    ["id", "requeue", (step, late) => late && step.redelivered && { id: step.id + 1 }],
    ["redelivered", "requeue", (step, late) => late && step.redelivered === false && { redelivered: true }],
    ["pending ids", "requeue", (step, late) => late && step.pending !== "" && { pending: "" }],
    ["count", "requeue", (step) => step.op === "purge" && { count: step.count + 1 }],
  ])("%s", (field, tag, change) => {
    const { recording, at, changes } = recordings
      .filter(({ line }) => line % 3 === (tag === "core" ? 1 : 2))
      .flatMap((recording) =>
        recording.steps.map((step, at) => ({
          recording,
          at,
          changes: change(step, afterRequeue(recording.steps, at)),
        })),
      )
      .find(({ changes }) => changes);
    const steps = recording.steps.with(at, { ...recording.steps[at], ...changes });
    expect(conform([{ ...recording, steps }]).differences).toMatchObject([
      { line: recording.line, step: at + 1, field },
    ]);
  });
});

test.each([
  [0, `\uFEFF${firstLine}\r\n\r\n`, "agrees with all 1"],
  [1, firstLine.replace('"storeReads":0', '"storeReads":1'), "line 1, step 1 (publish): a difference in storeReads"],
])("the command exits with %i", async (status, content, text) => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await conformCommand.parseAsync([await saved(content)], { from: "user" });
  expect(process.exitCode).toBe(status);
  expect(log.mock.calls[0][0]).toContain(text);
});

test.each([
  ["", "holds no recording"],
  [Buffer.from(`\uFEFF${firstLine}`, "utf16le"), "UTF-8"],
  [`${firstLine}\n${firstLine.slice(0, 99)}`, "line 2: expected one JSON recording a line"],
  [firstLine.replace('"segmentSize":2', '"segmentSize":0'), "line 1, field config.segmentSize"],
  [firstLine.replace('"q4":"0r 1r"', '"q4":[0,1]'), "line 1, step 2, field q4"],
  [firstLine.replace('"op":"publish"', '"op":"peek"'), "line 1, step 1, field op"],
  [firstLine.replace(',"redelivered":false', ""), "field redelivered"],
])("a malformed file is refused with its cause (%#)", async (content, cause) => {
  const error = await loadRecordings(await saved(content)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(cause);
});
