import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, describe, expect, test, vi } from "vitest";
import { UsageError } from "../../common/exit.js";
import { PROMISES } from "../../drivers/target/broken.js";
import { replay } from "../../search/campaign/assertions.js";
import { faultsAt } from "../../trace/generate/target-faults.js";
import { targetTraces } from "../../trace/generate/target-traces.js";
import { manualExample, withTarget } from "../targets/harness.js";

const home = mkdtempSync(join(tmpdir(), "varq-target-test-"));
afterAll(() => rmSync(home, { recursive: true }));

const here = (path) => new URL(path, import.meta.url);
let files = 0;

/** A target's file, outside any package. */
function source(text, extension = "mjs") {
  const file = join(home, `target ${files++}.${extension}`);
  writeFileSync(
    file,
    `import fs from "node:fs"; import { fileQueue } from "${here("../targets/file-queue.mjs")}";\n${text}`,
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
const restart = { op: "restart" };
const run = (file, ...steps) => withTarget(file, (target) => target.run({ version: 1, steps }));

describe("a correct queue", () => {
  test("such as the manual's is unjudged without strace, and is told how to install it", async () => {
    const file = join(home, "example.mjs");
    writeFileSync(file, manualExample());
    vi.stubEnv("PATH", home);
    const { finding, unjudged, counts } = await withTarget(file, (target) => target.runSeed(1)).finally(() =>
      vi.unstubAllEnvs(),
    );
    expect(finding).toBeUndefined();
    expect(counts["real kills"]).toBeGreaterThan(0);
    expect(unjudged.map(({ wayOut }) => wayOut).join()).toContain("apt-get install strace");
  });

  test("is not reopened between a failed sync and a power loss, which no reader of the cache survives", () => {
    const traces = Array.from({ length: 40 }, (_, seed) => targetTraces(seed, false)).flat();
    const aimed = [0, 1, 2].flatMap((to) =>
      faultsAt([publish, restart, publish], { kind: "fsync", after: 0, from: to, to }),
    );
    const firstStops = [...traces, ...aimed].flatMap((steps) => {
      const fault = steps.findIndex(({ kind }) => kind === "failedSync");
      return fault < 0 ? [] : [steps.slice(fault).find(({ op }) => op === "restart" || op === "crash").by];
    });
    expect(new Set(firstStops)).toEqual(new Set(["power"]));
  });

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
      expect((await target.run({ version: 1, steps: [publish, restart, restart] })).failure).toBeUndefined();
      expect(target.notes.at(-1)).toMatch(/one process opens it twice.*Error: twice/);
    });
  });
});

describe("a flawed queue", () => {
  // `npm run test:targets` finds each flaw from generated traces, which costs too many processes here.
  test.each([
    ["dropsEmpty", "delivery", [{ op: "publish", size: 0 }]],
    ["sortsAsText", "order", [{ op: "publishBatch", sizes: [20], count: 11 }, { op: "restart" }]],
    ["holdsWrites", "durability", [publish, { op: "crash" }]],
    ["fetchDeletes", "durability", [publish, { op: "fetch" }, { op: "restart" }]],
  ])("%s breaks the promise %s", async (flaw, promise, steps) => {
    expect((await run(flawed(flaw), ...steps)).failure.promise).toBe(PROMISES[promise]);
  });

  test("that keeps all in its process's memory does not pass a restart", async () => {
    const file = source(`const bodies = []; export default { waives: ["kills"], open: () => ({
      publish: (body) => bodies.push(body), fetch: () => bodies[0] && { body: bodies.shift(), ack() {} }, close() {} }) };`);
    expect((await run(file, publish, restart)).failure.promise).toBe(PROMISES.durability);
  });

  test("whose fetches race is caught only when they overlap", async () => {
    const file = source(
      `import { logQueue } from "${here("../targets/log-queue.mjs")}"; export default logQueue("racingFetches");`,
    );
    const overlapping = await run(file, publish, { op: "fetch", await: false }, { op: "fetch" });
    expect(overlapping.failure.promise).toBe(PROMISES.exclusive);
    expect((await run(file, publish, { op: "fetch" }, { op: "fetch" })).failure).toBeUndefined();
  });

  test("that takes a short write for a whole one is caught", async () => {
    const log = (flaw) =>
      source(`import { logQueue } from "${here("../targets/log-queue.mjs")}"; export default logQueue("${flaw}");`);
    const steps = [{ op: "fault", kind: "shortWrite" }, publish];
    expect((await run(log("ignoresShortWrite"), ...steps)).failure.promise).toBe(PROMISES.durability);
    expect((await run(log("none"), ...steps)).failure).toBeUndefined();
  });

  test("breaks a property of its own", async () => {
    const file = altered(
      "",
      `properties: { "one stop": (history) => history.filter((e) => e.kind === "stop").length < 2 },`,
    );
    expect((await run(file, publish)).failure).toBeUndefined();
    expect((await run(file, publish, restart)).failure.promise).toBe("Own: one stop");
  });

  test("has a trace that does not replay on the engine", async () => {
    await expect(replay({ version: 1, target: "mine.ts", steps: [publish] })).rejects.toThrow(/"mine.ts".*--target/);
  });

  test("that writes in place is caught by a kill inside the call, even if it writes text", async () => {
    const file = altered(`publish: (body) => fs.writeFileSync(dir + "/0", body.toString("hex"))`);
    const { failure, explanation } = await run(file, { op: "crash", after: 0 }, publish);
    expect(failure.promise).toBe(PROMISES.integrity);
    expect(explanation).toContain("inside publish(), after fs.openSync");
  });
});

describe("a target that misbehaves", () => {
  test.each([
    ["throws", `publish() { throw new Error("no room"); }`, "publish() threw Error: no room"],
    ["exits", `publish() { console.error("bye"); process.exit(3); }`, /exited with status 3[\s\S]*\| bye/],
    ["hangs", "publish() { for (;;); }", "() is still running"],
    ["shape", `fetch: () => ({ body: "text", ack() {} })`, "body is no Buffer: it is 'text'"],
  ])("%s", async (promise, methods, actual) => {
    const { failure, explanation } = await run(altered(methods, promise === "hangs" ? "timeoutMs: 300," : ""), publish);
    expect(failure.promise).toBe(PROMISES[promise]);
    expect(`${failure.actual}\n${explanation}`).toMatch(actual);
  });

  test.each([
    ["is missing", () => join(home, "absent.ts"), "cannot be read"],
    ["does not parse", () => source("export default {"), "SyntaxError"],
    ["has no default export", () => source("export const open = () => {};"), "its default export has no open()"],
    ["declares nonsense", () => altered("", `waives: ["ordre"],`), /"order"[\s\S]*waives\[0\]/],
    ["misspells a declaration", () => altered("", "timeoutMS: 9,"), /"timeoutMS"[\s\S]*timeoutMs/],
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

  test("after the suite itself is killed", async () => {
    const { file, started } = spinner();
    const script = `import { openTarget } from "${here("../../search/target/target.ts")}";
      await (await openTarget(process.argv[1])).run({ version: 1, steps: [${JSON.stringify(publish)}] });`;
    const suite = spawn(process.execPath, ["--import", "tsx", "--input-type", "module", "-e", script, file]);
    const left = await started().finally(() => suite.kill("SIGKILL"));
    await once(suite, "close");
    await expectGone(left);
  });
});

test("varq itself holds as a target, with a kill inside a call", () =>
  withTarget(fileURLToPath(here("../targets/varq.ts")), async (target) => {
    const batch = { op: "publishBatch", sizes: [900], count: 12 };
    const steps = [batch, { ...publish, persistent: false }, { op: "fetchBatch", max: 3 }, { op: "requeue", nth: 1 }];
    const { failure, counts } = await target.run({
      version: 1,
      steps: [...steps, { op: "crash", after: 0 }, { op: "ack" }],
    });
    expect(failure).toBeUndefined();
    expect(counts["real kills"]).toBe(1);
  }));
