// What the page says at failing, crash and fault steps.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { Lanes } from "../../../impl/lanes/lanes.js";
import { record } from "../../tools/viewer/record.js";
import { withTarget } from "../targets/harness.js";
import { open, overflow, recorded, shoot, text, useBrowser } from "./browser.js";

useBrowser();

const home = await mkdtemp(join(tmpdir(), "varq-viewer-"));
afterAll(() => rm(home, { recursive: true }));
afterEach(() => vi.restoreAllMocks());

const publish = { op: "publish", size: 20 };
const played = (...steps) => record("trace.json", { version: 1, steps });
const toStep = (page, step) => page.locator("#slider").fill(String(step - 1));
const words = (page) => page.locator("#viewer").innerText();

async function onTarget(flaw, ...steps) {
  const file = join(home, `${flaw}.mjs`);
  const queue = new URL("../targets/file-queue.mjs", import.meta.url);
  await writeFile(file, `import { fileQueue } from "${queue}"; export default fileQueue("${flaw}");`);
  return withTarget(file, (target) => record("trace.json", { version: 1, steps }, target));
}

test("a wrong order links to the step in which the messages last moved", async () => {
  const { pageOutQ4 } = Lanes.prototype;
  vi.spyOn(Lanes.prototype, "pageOutQ4").mockImplementation(function (...args) {
    // As `push`, but for the assertion that would stop this bug before it reaches a consumer.
    this.q3.unshift = function (run) {
      this.makeRoom();
      this.slots[this.slot(this.runs++)] = run;
      this.messages += run.count;
    };
    pageOutQ4.apply(this, args);
  });
  const page = await open("failure", [
    await played(publish),
    await recorded("traces/misreadings/q4-to-tail-of-q3.json"),
  ]);
  expect(await text(page, "#place")).toBe("Step 4 of 4");
  expect(await words(page)).toMatch(/Just before the failure, the engine and the model have the same counts/);
  expect(await words(page)).toContain("fetch → delivered 1");
  expect(await page.locator(".differs").count()).toBe(0);
  await shoot(page, "failure");
  await page.locator(".trail .last a").first().click();
  await expect.poll(() => text(page, "#clue")).toMatch(/^Messages 0, 1 last moved here, before the failure in step 4/);
  expect(await text(page, "#story")).toContain("q4 → q3");
  await shoot(page, "clue");
});

test("counts that differ from the model's are marked", async () => {
  const held = await played(publish);
  const { stats } = held.frames[0].engine;
  const compared = { stats: { ...stats, lanes: { ...stats.lanes, q4: 0, q1: 1 } }, isBehind: false };
  const failure = { promise: "Lanes: they equal the model's", stepIndex: 0, expected: "q4 1", actual: "q1 1" };
  const page = await open("counts", [{ ...held, failure, compared }]);
  expect(await page.locator("td.differs").allTextContents()).toEqual(["1", "0", "≠ 0", "≠ 1"]);
});

test("a crash is armed, strikes, and has its losses and files told", async () => {
  const page = await open("crash", [await recorded("traces/examples/crash-in-recovery.json")]);
  await toStep(page, 2);
  expect(await words(page)).toContain("A kill is armed, to strike after 2 more disk operations. It strikes in step 3.");
  await toStep(page, 3);
  expect(await text(page, "#story")).toMatch(
    /cut off by the crash.*is killed during the .*crash of step 2.*Power is lost .*In flight: open.*Lost: \d messages, whose publish was not confirmed/,
  );
  expect(await page.locator("#disk").innerText()).toMatch(/synced\s+kept\s+lost.*\.log\s+\d/s);
  await shoot(page, "crash", true);
  await page.setViewportSize({ width: 340, height: 800 });
  await expect.poll(() => overflow(page)).toBe(0);
  await shoot(page, "crash-phone", true);
});

test("a failing disk still shows the messages, and names the operation and its file", async () => {
  const full = await recorded("traces/field-faults/full-disk-drains.json");
  const page = await open("full", [full]);
  await toStep(page, 14);
  expect(await words(page)).toMatch(
    /disk has failed or filled.*failed with FULL.*write of .*\.log failed with ENOSPC/s,
  );
  expect(await page.locator(".message:visible").count()).toBeGreaterThan(15);
  await shoot(page, "full");

  const steps = [publish, { op: "restart" }, { op: "fault", kind: "failedRead" }, { op: "fetch" }];
  const read = await open("read", [await played(...steps)]);
  await toStep(read, 4);
  expect(await text(read, "#story")).toMatch(/fetch → failed with IO.*The read of .*\.log failed with EIO/);
});

test("an ack that is not awaited is told, and so is the next", async () => {
  const steps = [
    publish,
    publish,
    { op: "fetchBatch", max: 2 },
    { op: "ack", await: false },
    { op: "ack" },
    { op: "ack" },
  ];
  const page = await open("acks", [await played(...steps)]);
  for (const [step, told] of [
    [4, "ack 0 → done"],
    [5, "ack 1 → done"],
    [6, "No message is unacked"],
  ]) {
    await toStep(page, step);
    expect(await text(page, "#story")).toContain(told);
  }
});

test("a target's power loss shows what was owed, and the system calls around it", async () => {
  const page = await open("target", [await onTarget("renameUnsynced", publish, publish, { op: "crash", by: "power" })]);
  expect(await text(page, "#facts")).toContain("the target renameUnsynced.mjs");
  expect(await words(page)).toMatch(
    /Durability.*Likely cause.*should hold just before.*gave nothing ✗ breaks the promise/s,
  );
  expect(await words(page)).not.toMatch(/a restart/);
  await shoot(page, "target");
  await page.locator("#facts a").click();
  await expect
    .poll(() => words(page))
    .toMatch(/Lost: .*although confirmed.*(name|renaming) was not synced.*rename.*not synced: lost/s);
  await shoot(page, "target-crash", true);
});

test("a target's overlapping calls are on a time line", async () => {
  const steps = [{ ...publish, await: false }, { ...publish, await: false }, { op: "fetch" }];
  const page = await open("overlap", [await onTarget("none", ...steps)]);
  await toStep(page, 3);
  expect(await text(page, "#story")).toMatch(
    /overlap.*publish 1 from step 1 → confirmed.*publish 2 from step 2.*fetch/,
  );
  expect(await page.locator(".bar:visible").count()).toBe(3);
  await shoot(page, "overlap");
});

test("a run that was not judged has no tick, and says why", async () => {
  const unjudged = [{ reason: "There is no strace.", wayOut: "Install it." }];
  const page = await open("unjudged", [{ ...(await played(publish)), unjudged }]);
  expect(await text(page, "#verdict")).toBe("? not judged");
  expect(await text(page, "#unjudged")).toBe("There is no strace. Install it.");
});
