// Needs strace and prlimit. Seeds are fixed, but where a race lands is not, so each hunt may take several.
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { afterAll, describe, expect, test } from "vitest";
import { differences } from "../../disk/recorded/image.js";
import { PROMISES } from "../../drivers/target/broken.js";
import { fuzz, replay } from "../../search/campaign/assertions.js";
import { FLAWS } from "../targets/file-queue.mjs";
import { hunt, manualExample, withTarget } from "../targets/harness.js";
import { LOG_FLAWS } from "../targets/log-queue.mjs";
import { recordFileCalls, replicaOf } from "../targets/recording.js";

const home = realpathSync(mkdtempSync(join(tmpdir(), "varq-flaws-")));
afterAll(() => rmSync(home, { recursive: true }));

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const SEEDS = 40;
let files = 0;

function source(text) {
  const file = join(home, `target-${files++}.mjs`);
  writeFileSync(file, text);
  return file;
}

const queueWith = (kind, flaw, declarations = "") =>
  source(`import { ${kind}Queue } from "${here(`../targets/${kind}-queue.mjs`)}";
    export default { ...${kind}Queue("${flaw}"), ${declarations} };`);

/** varq as one plain file, with its source changed by `edit`. */
async function varqWith(edit) {
  const outfile = source("");
  await build({
    entryPoints: [here("../targets/varq.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
  });
  if (!existsSync(join(home, "node_modules"))) symlinkSync(here("../../../node_modules"), join(home, "node_modules"));
  return source(edit(readFileSync(outfile, "utf8")));
}

/** An odd seed tries the faults of a publish early. */
async function firstFailure(target) {
  for (let seed = 1; seed < SEEDS; seed++) {
    const outcome = await target.runSeed(seed);
    if (outcome.finding) return outcome;
  }
}

const publish = { op: "publish", size: 20 };
const power = { op: "crash", by: "power" };
const run = (file, steps, settings) => withTarget(file, (target) => target.run({ version: 1, steps }), settings);

test("random calls are rebuilt byte for byte", () => {
  for (let seed = 0; seed < 20; seed++) {
    const root = join(home, `calls-${seed}`);
    expect(differences(replicaOf(recordFileCalls(root, seed, join(home, "log")), root), root)).toEqual([]);
  }
});

test.concurrent.each([
  ["the manual's example", () => source(manualExample())],
  ["a log", () => queueWith("log", "none")],
  ["varq", () => varqWith((text) => text)],
])("%s holds", async (_, file) =>
  withTarget(await file(), async (target) => {
    const { finding, explanation, unjudged, counts } = await target.runSeed(1);
    expect({ finding, explanation, unjudged }).toEqual({ unjudged: [] });
    expect(counts["crash images"]).toBeGreaterThan(100);
  }),
);

test.concurrent("varq without O_DSYNC fails a generated power loss", async () => {
  const file = await varqWith((text) => text.replace(/(\? |\| )O_DSYNC\d*/g, (_, before) => `${before}0`));
  const { explanation } = await withTarget(file, firstFailure);
  expect(explanation).toMatch(/Power was lost.*was written, but was not synced/s);
});

test.concurrent.each([...FLAWS.map((flaw) => ["file", flaw]), ...LOG_FLAWS.map((flaw) => ["log", flaw])])(
  "a %s queue with the flaw %s is caught",
  async (kind, flaw) => expect(await withTarget(queueWith(kind, flaw), firstFailure)).toBeDefined(),
);

describe("the report", () => {
  test("is the manual's, keeps the image, and replays", async () => {
    const [target, out] = [source(manualExample().replace("sync(dir);", "")), join(home, "out")];
    const { message, failure } = await fuzz({ target, out, seed: 1, runs: SEEDS, jobs: 1 }).catch((error) => error);
    const shown = /```text\n(.*?)```/s.exec(readFileSync(here("../../../docs/own-queue.md"), "utf8"))[1];
    for (const line of shown.split("\n")) expect(message).toContain(line.trim());
    expect(existsSync(/is in (.*)/.exec(message)[1])).toBe(true);
    await expect(replay(failure.file, { target })).rejects.toThrow("its directory was not synced");
    await expect(replay(failure.file)).rejects.toThrow("--target");
  });

  test.each([
    ["noSync", 2, "`log` was written, but was not synced before the publish"],
    ["keepsTornTail", 4, "recovery does not cope with an unfinished write"],
    ["ignoresSyncError", 4, "a sync of `log` failed"],
  ])("on %s has at most %i steps, and names the cause", async (flaw, steps, cause) => {
    const { finding, explanation } = await withTarget(queueWith("log", flaw), (target) => hunt(target, 1, SEEDS));
    expect(finding.trace.steps.length).toBeLessThanOrEqual(steps);
    expect(explanation).toContain(cause);
  });

  test("tells a loss that ext4 rules out", async () => {
    const file = queueWith("log", "noDirectorySync");
    expect((await run(file, [publish, power])).explanation).toContain(
      "did not recur with crashes limited to what ext4 allows",
    );
    expect((await run(file, [publish, power], { fs: "ext4" })).failure).toBeUndefined();
  });
});

test.concurrent.each([
  ["noSync", "powerLoss"],
  ["ignoresWriteError", "ioFaults"],
  ["racingFetches", "overlap"],
])("%s holds once %s is waived", async (flaw, waiver) => {
  const outcome = await withTarget(queueWith("log", flaw, `waives: ["${waiver}"]`), (target) => target.runSeed(0));
  expect([outcome.finding, outcome.unjudged]).toEqual([undefined, []]);
});

test("a waived creation is safe, and what follows it is not", async () => {
  const failureOf = (flaw, waives) =>
    withTarget(queueWith("log", flaw), (target) => target.run({ version: 1, waives, steps: [publish, power] })).then(
      ({ failure }) => failure?.promise,
    );
  expect(await failureOf("noDirectorySync", [])).toBe(PROMISES.durability);
  expect(await failureOf("noDirectorySync", ["creation"])).toBeUndefined();
  expect(await failureOf("noSync", ["creation"])).toBe(PROMISES.durability);
  await expect(failureOf("noSync", ["creaton"])).rejects.toThrow(/waives.*"creation"/);
});

test("a failed sync of a directory may be ignored only for a new file that is synced later", async () => {
  const file = queueWith("log", "ignoresDirectorySyncError");
  const fault = (after) => ({ op: "fault", kind: "failedSync", after, seed: 1 });
  const compaction = [{ op: "publishBatch", sizes: [20], count: 10 }, { op: "drain" }];
  expect((await run(file, [fault(0), publish, power])).failure).toBeUndefined();
  expect((await run(file, [fault(1), ...compaction, publish, power])).explanation).toContain("`log` was renamed");
});

test("a campaign's waivers stay in its shrunk trace", async () => {
  const options = { target: queueWith("log", "noSync"), waive: ["creation"], out: join(home, "waived") };
  const { message, failure } = await fuzz({ ...options, seed: 1, runs: SEEDS, jobs: 1 }).catch((error) => error);
  expect(message).toContain("waives creation");
  expect(JSON.parse(readFileSync(failure.file, "utf8")).waives).toEqual(["creation"]);
});

test("a power loss changes the boot id, and a kill does not", async () => {
  const sensing = (expectsNew) =>
    source(`import fs from "node:fs"; import example from "${source(manualExample())}";
      const real = ${JSON.stringify(readFileSync("/proc/sys/kernel/random/boot_id", "utf8"))};
      export default { open(dir) {
        const isNew = fs.readFileSync("/proc/sys/kernel/random/boot_id", "utf8") !== real;
        if (fs.existsSync(dir + "/0") && isNew !== ${expectsNew}) throw new Error("the wrong boot");
        return example.open(dir);
      } };`);
  for (const by of ["power", "kill"]) {
    const { failure } = await run(sensing(by === "power"), [publish, { op: "crash", by }]);
    expect(failure).toBeUndefined();
  }
});

test("a file whose loss does not matter is not blamed", async () => {
  const noisy = manualExample().replace("sync(dir);", 'fs.writeFileSync(dir + ".noise", "x");');
  const { explanation } = await run(source(noisy), [publish, power]);
  expect(explanation).toContain("Likely cause: `0` was renamed");
});

test.each([
  [{ kind: "full" }, "ENOSPC"],
  [{ kind: "failedWrite" }, "EIO"],
  [{ kind: "failedWrite", after: 0 }, "EIO"],
])("every way to write in Node sees the fault %j as %s", async (fault, code) => {
  const seen = mkdtempSync(join(home, "seen-"));
  const file =
    source(`import fs from "node:fs"; import { promisify } from "node:util"; import { once } from "node:events";
    import { Worker } from "node:worker_threads"; import example from "${source(manualExample())}";
    const ways = [
      (file) => fs.writeFileSync(file, Buffer.from("xx")),
      (file) => fs.promises.writeFile(file, "xx"),
      (file) => promisify(fs.writeFile)(file, "xx"),
      (file) => once(fs.createWriteStream(file).end("xx"), "finish"),
      (file) => once(new Worker("require('fs').writeFileSync(require('worker_threads').workerData, Buffer.from('xx'))", { eval: true, workerData: file }), "exit"),
    ];
    export default { timeoutMs: 100000, open: (dir) => ({ ...example.open(dir), async publish() {
      const [index, way] = [5 - ways.length, ways.shift()];
      await (async () => way(dir + ".x"))().catch((error) => fs.mkdirSync("${seen}/" + index + error.code));
      throw new Error("no room");
    } }) };`);
  await run(
    file,
    Array(5)
      .fill([{ op: "fault", ...fault }, publish])
      .flat(),
  );
  expect(readdirSync(seen).sort()).toEqual([0, 1, 2, 3, 4].map((index) => index + code));
});

test.concurrent("a fault is aimed at each kind of write and sync, once", async () =>
  withTarget(source(manualExample()), async (target) => {
    const [first, second] = [await target.runSeed(0), await target.runSeed(0)];
    const aimed = (name) => first.counts[name] - (second.counts[name] ?? 0);
    // A publish has one write, for four faults, and two syncs. An ack has one sync.
    expect(aimed("failed syncs")).toBeGreaterThanOrEqual(3);
    expect(aimed("failed writes")).toBeGreaterThanOrEqual(4);
  }));

describe("a child process", () => {
  const viaShell = (script) =>
    source(`import { execFileSync } from "node:child_process";
      ${manualExample().replace(/fs.writeFileSync.*\n.*\n/, `execFileSync("sh", ["-c", "${script}"], { cwd: dir, input: body });`)}`);

  test("has its writes and its syncs recorded", async () => {
    expect((await run(viaShell("cat > partial"), [publish, power])).failure).toBeDefined();
    const { failure, unjudged } = await run(viaShell("cat > partial; sync partial"), [publish, power]);
    expect([failure, unjudged]).toEqual([undefined, []]);
  });

  test("that is a server is started, recorded and stopped", async () => {
    const server = source(`import fs from "node:fs"; import net from "node:net";
      fs.writeFileSync(process.argv[4] + ".started", "");
      net.createServer().listen(Number(process.argv[3]), process.argv[2]);`);
    const file = source(`import { tsImport } from "${import.meta.resolve("tsx/esm/api")}";
      import example from "${source(manualExample())}";
      const { startServer } = await tsImport("${here("../../drivers/target/server.ts")}", import.meta.url);
      export default { async open(dir) {
        const { stop } = await startServer(({ host, port }) => [process.execPath, "${server}", host, port, dir]);
        return { ...example.open(dir), publish() {}, close: stop };
      } };`);
    expect((await run(file, [publish, power])).failure.promise).toBe(PROMISES.durability);
  });
});

test("a queue that keeps its files elsewhere is unjudged", async () => {
  const elsewhere = mkdtempSync(join(home, "elsewhere-"));
  const file = source(`import example from "${source(manualExample())}";
    export default { open: () => example.open("${elsewhere}") };`);
  const { failure, unjudged } = await run(file, [publish, power]);
  expect(failure).toBeUndefined();
  expect(unjudged[0].reason).toContain("wrote nothing in its directory");
  rmSync(join(elsewhere, "0"));
  expect((await run(file, [publish, { op: "fault", kind: "full" }, power])).failure).toBeUndefined();
});
