import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test, vi } from "vitest";
import { UsageError } from "../common/exit.js";
import { PROMISES } from "../drivers/target/broken.js";
import { describeStep } from "../trace/steps.js";
import { firstFinding, withTarget } from "./targets/harness.js";

const home = mkdtempSync(join(tmpdir(), "varq-target-test-"));
afterAll(() => rmSync(home, { recursive: true }));

const here = (path) => new URL(path, import.meta.url);
let files = 0;

/** A target's file, outside any package. */
function source(text, extension = "mjs") {
  const file = join(home, `target ${files++}.${extension}`);
  writeFileSync(
    file,
    `import fs from "node:fs"; import { fileQueue } from "${here("targets/file-queue.mjs")}";\n${text}`,
  );
  return file;
}

const flawed = (flaw) => source(`export default fileQueue("${flaw}");`);

/** The correct queue, with some of its methods replaced. */
const altered = (methods, declarations = "") =>
  source(`export default { ${declarations} async open(dir) {
    const queue = await fileQueue().open(dir);
    return { ...queue, ${methods} };
  } };`);

const publish = { op: "publish", size: 20 };
const run = (file, ...steps) => withTarget(file, (target) => target.run({ version: 1, steps }));

// Only odd seeds have kills, which cost a process each.
const ODD_SEEDS = Array.from({ length: 30 }, (_, index) => 2 * index + 1);

describe("a correct queue", () => {
  test("holds under generated traces, and is told that power loss was not tried", () =>
    withTarget(flawed("none"), async (target) => {
      expect(await firstFinding(target, [0, 1, 2])).toBeUndefined();
      expect(target.notes.join()).toContain("Power loss was not tried");
    }));

  test("may be TypeScript with no requeue, print, message its parent and reuse one buffer", async () => {
    const text = `const scratch: Buffer = Buffer.alloc(64);
      export default { async open(dir: string) {
        const queue = await fileQueue().open(dir);
        return { ...queue, async fetch() {
          console.log("fetching");
          process.send?.("fetching");
          const delivery = await queue.fetch();
          return delivery ? { body: scratch.subarray(0, delivery.body.copy(scratch)), ack: delivery.ack } : null;
        } };
      } };`;
    const steps = [publish, publish, { op: "fetchBatch", max: 2 }, { op: "requeue" }, { op: "ack" }, { op: "restart" }];
    const { failure, counts } = await run(source(text, "ts"), ...steps);
    expect(failure).toBeUndefined();
    expect(counts["calls of ack()"]).toBe(2);
    expect(counts["calls of requeue()"]).toBeUndefined();
  });

  test("may expect to be opened once in a process", async () => {
    const text = `let opens = 0;
      export default { open(dir) { if (opens++) throw new Error("twice"); return fileQueue().open(dir); } };`;
    await withTarget(source(text), async (target) => {
      expect((await target.run({ version: 1, steps: [publish, { op: "restart" }] })).failure).toBeUndefined();
      expect(target.notes.at(-1)).toMatch(/did not repeat.*twice/);
    });
  });
});

describe("a flawed queue", () => {
  // `npm run test:targets` finds each flaw from generated traces, which costs too many processes here.
  test.each([
    ["dropsEmpty", "delivery", [{ op: "publish", size: 0 }]],
    ["sortsAsText", "order", [{ op: "publishBatch", sizes: [20], count: 11 }, { op: "restart" }]],
    ["fetchDeletes", "durability", [publish, { op: "fetch" }, { op: "restart" }]],
  ])("%s breaks the promise %s", async (flaw, promise, steps) => {
    expect((await run(flawed(flaw), ...steps)).failure.promise).toBe(PROMISES[promise]);
  });

  test("that holds writes back until close is caught, and shrunk", () =>
    withTarget(flawed("holdsWrites"), async (target) => {
      const { trace, failure } = await target.shrink(await firstFinding(target, ODD_SEEDS));
      expect(failure.promise).toBe(PROMISES.durability);
      expect(trace.steps.map(describeStep)).toEqual(["publish size=16", "crash"]);
    }));

  test("that writes in place is caught by a kill inside the call, even if it writes text", async () => {
    const file = altered(`publish: (body) => fs.writeFileSync(dir + "/0", body.toString("hex"))`);
    const { failure } = await run(file, { op: "crash", after: 0 }, publish);
    expect(failure.promise).toBe(PROMISES.integrity);
    expect(failure.actual).toContain("inside publish(), after fs.openSync");
  });
});

describe("a target that misbehaves", () => {
  test.each([
    ["throws", `publish() { throw new Error("no room"); }`, "publish() threw Error: no room"],
    ["exits", `publish() { console.error("bye"); process.exit(3); }`, /exited with status 3[\s\S]*\| bye/],
    ["hangs", "publish() { for (;;); }", "() is still running"],
    ["shape", `fetch: () => ({ body: "text", ack() {} })`, "body is no Buffer: it is 'text'"],
  ])("%s", async (promise, methods, actual) => {
    const { failure } = await run(altered(methods, promise === "hangs" ? "timeoutMs: 300," : ""), publish);
    expect(failure.promise).toBe(PROMISES[promise]);
    expect(failure.actual).toMatch(actual);
  });

  test.each([
    ["is missing", () => join(home, "absent.ts"), "cannot be read"],
    ["does not parse", () => source("export default {"), "SyntaxError"],
    ["has no default export", () => source("export const open = () => {};"), "its default export has no open()"],
    ["declares nonsense", () => altered("", `waives: ["ordre"],`), /"order"[\s\S]*waives\[0\]/],
    ["opens no queue", () => altered("close: undefined"), "what open() gave has no close()"],
  ])("and %s is bad input", async (_, file, message) => {
    const error = await run(file()).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(message);
  });
});

describe.runIf(process.platform === "linux")("no process or directory is left", () => {
  /** A target that starts a process of its own, says where it all is, and spins. */
  function spinner() {
    const report = join(home, `report-${files}`);
    const file = altered(
      `async publish() {
      const { pid } = (await import("node:child_process")).spawn("sleep", ["600"]);
      fs.writeFileSync("${report}", JSON.stringify({ dir, pids: [process.pid, pid] }));
      for (;;);
    }`,
      "timeoutMs: 600000,",
    );
    return { file, started: () => vi.waitFor(() => JSON.parse(readFileSync(report, "utf8")), 120_000) };
  }

  function expectGone({ dir, pids }) {
    return vi.waitFor(() => {
      // A dead process that nobody has reaped yet still has an id, but no executable.
      expect(pids.filter((pid) => existsSync(`/proc/${pid}/exe`))).toEqual([]);
      expect(existsSync(dirname(dirname(dir)))).toBe(false);
    }, 30_000);
  }

  test("after an abort, which is not taken for the target's failure", async () => {
    const { file, started } = spinner();
    const abort = new AbortController();
    const running = withTarget(file, (target) => target.run({ version: 1, steps: [publish] }), abort);
    const left = await started();
    abort.abort(new Error("stop"));
    await expect(running).rejects.toThrow("stop");
    await expectGone(left);
  });

  test("after the suite itself is killed", async () => {
    const { file, started } = spinner();
    const script = `import { openTarget } from "${here("../drivers/target/index.ts")}";
      await (await openTarget(process.argv[1])).run({ version: 1, steps: [${JSON.stringify(publish)}] });`;
    const suite = spawn(process.execPath, ["--import", "tsx", "--input-type", "module", "-e", script, file]);
    const left = await started().finally(() => suite.kill("SIGKILL"));
    await once(suite, "close");
    await expectGone(left);
  });
});

test("varq itself holds as a target, with a kill inside a call", () =>
  withTarget(fileURLToPath(here("targets/varq.ts")), async (target) => {
    const batch = { op: "publishBatch", sizes: [900], count: 12 };
    const steps = [batch, { ...publish, persistent: false }, { op: "fetchBatch", max: 3 }, { op: "requeue", nth: 1 }];
    const { failure, counts } = await target.run({
      version: 1,
      steps: [...steps, { op: "crash", after: 0 }, { op: "ack" }],
    });
    expect(failure).toBeUndefined();
    expect(counts["kills inside ack()"]).toBe(1);
  }));
