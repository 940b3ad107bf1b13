// Faults reported in other queues. Each is a trace in traces/field-faults, which the runner holds to the model.
// Here is what a trace cannot say: its outcome in plain numbers, every variation of it, or a second real process.
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openQueue, realDisk } from "../../impl/index.js";
import { runTrace } from "../drivers/engine/run-trace.js";
import { loadTrace } from "../trace/file.js";

const load = (name) => loadTrace(fileURLToPath(new URL(`../../traces/field-faults/${name}.json`, import.meta.url)));

async function run(trace) {
  const [rows, operations] = [[], []];
  const { failure } = await runTrace(trace, {
    onRow: (row) => rows.push(row),
    onPoint: ({ stepIndex, operation }) => operations.push({ stepIndex, ...operation }),
  });
  expect(failure, JSON.stringify(trace.steps)).toBeUndefined();
  const sizes = rows.flatMap(({ delivered, sizeOf }) => delivered.map(sizeOf));
  return { sizes, operations, notes: rows.map(({ note }) => note).join("; ") };
}

// The model allows an unconfirmed message to survive or not. These show that each trace still does the harm it means to.
test.each([
  ["zeros-are-not-records", [100], ""],
  ["later-sectors-without-the-first", [100, 40, 50], ""],
  ["data-ahead-of-its-metadata", [100, 300, 500, 77], ""],
  ["ack-outlives-its-message", [50_000, 2000], "publish gave FULL"],
  ["full-disk-leaves-no-fragment", [100, 70, 60], "publish gave FULL"],
  ["failed-sync-is-not-forgotten", [100, 2000, 60], "flush gave IO"],
])("%s delivers bodies of %j bytes", async (name, sizes, note) => {
  expect(await run(await load(name))).toMatchObject({ sizes, notes: expect.stringContaining(note) });
});

test("full-disk-drains is refused a publish while full, and takes one once drained", async () => {
  expect((await run(await load("full-disk-drains"))).notes).toMatch(/publish gave FULL.*published \[\d+\]/);
});

test.each([
  ["crash-after-deleting-a-segment", /remove|rename/, 1],
  ["ids-outlive-the-last-segment", /remove|rename/, 1],
  ["requeue-is-never-a-delete", /read/, 3],
])("%s holds at whichever operation the crash strikes, %s among them", async (name, kind, stepCount) => {
  const trace = await load(name);
  const at = trace.steps.findIndex(({ after }) => after !== undefined);
  const { operations } = await run({ ...trace, disk: "simulated", steps: trace.steps.toSpliced(at, 1) });
  const exposed = operations.filter(({ stepIndex }) => stepIndex >= at && stepIndex < at + stepCount);
  expect(exposed.map((operation) => operation.kind).join()).toMatch(kind);
  for (let after = 0; after <= exposed.length; after++) {
    await run({ ...trace, steps: trace.steps.with(at, { ...trace.steps[at], after, seed: after }) });
  }
});

test("segment-filled-exactly holds for every size near a segment's, so one is exact whatever a record costs", async () => {
  const trace = await load("segment-filled-exactly");
  const sizes = Array.from({ length: 100 }, (_, index) => trace.options.segmentBytes + 1 - index);
  const [, ...rest] = trace.steps.slice(0, 4);
  const steps = sizes.flatMap((size) => [{ op: "publish", size }, ...rest]);
  expect((await run({ ...trace, disk: "simulated", steps })).sizes).toEqual(sizes);
});

// Two nsqd processes could share a directory (nsqio/nsq#583).
test("an opener in this process, and then one in another, is refused and changes no file", async () => {
  const directory = mkdtempSync(join(tmpdir(), "varq-owner-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const snapshot = () =>
    readdirSync(directory).map((name) => [
      name,
      statSync(join(directory, name)).mtimeMs,
      readFileSync(join(directory, name), "hex"),
    ]);
  // With no timers, the owner changes nothing by itself.
  const queue = await openQueue(directory, { segmentBytes: 1024, disk: { ...realDisk, after: () => () => {} } });
  await queue.publish("A");
  await queue.flush();
  const before = snapshot();

  // In this order, since with POSIX record locks the first refusal's close would free the lock for the second.
  await expect(openQueue(directory)).rejects.toMatchObject({ code: "LOCKED" });
  const script = "(await import(process.argv[1])).openQueue(process.argv[2]).catch(({ code }) => console.log(code))";
  const engine = new URL("../../impl/index.ts", import.meta.url).href;
  const other = await promisify(execFile)(process.execPath, [
    "--import",
    "tsx",
    "--input-type=module",
    "-e",
    script,
    engine,
    directory,
  ]);
  expect([other.stdout, snapshot()]).toEqual(["LOCKED\n", before]);
  expect(String((await queue.fetch()).body)).toBe("A");
  await queue.close();
});
