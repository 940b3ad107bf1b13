// The page in real Chromium. Screenshots go to reports/viewer/.
import { execFileSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { afterAll, afterEach, expect, test } from "vitest";
import { HANDOVERS } from "../../../model/index.js";
import { PAGE_FRAMES, renderPage } from "../../tools/viewer/page.js";
import { record } from "../../tools/viewer/record.js";
import { loadTrace } from "../../trace/file.js";

const REPORTS = resolve("reports/viewer");
const FIND_BROWSER =
  "command -v chromium || command -v google-chrome || { echo 'Set CHROMIUM to a browser.' >&2; exit 1; }";
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", FIND_BROWSER], { encoding: "utf8" }).trim(),
  args: ["--disable-background-networking"],
  chromiumSandbox: process.getuid?.() !== 0,
});
await mkdir(REPORTS, { recursive: true });
afterAll(() => browser.close());

const problems = [];
afterEach(() => expect(problems.splice(0)).toEqual([]));

const recorded = async (file) => record(file, await loadTrace(file));
const wholeWay = await recorded("traces/examples/whole-way.json");
const tour = await recorded("traces/viewer/tour.json");

async function open(name, recordings, settings = {}) {
  const url = pathToFileURL(`${REPORTS}/${name}.html`);
  await writeFile(url, await renderPage(recordings));
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", ...settings });
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === url.href || problems.push(`a request for ${request.url()}`));
  await page.goto(url.href);
  return page;
}

const shoot = (page, name, fullPage = false) => page.screenshot({ path: `${REPORTS}/${name}.png`, fullPage });
const text = (page, selector) => page.locator(selector).textContent();
const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);

test("the tour takes every hand-over", () => {
  const taken = new Set(tour.frames.flatMap(({ moves }) => moves.map(({ kind }) => kind)));
  expect(HANDOVERS.filter((handover) => !taken.has(handover))).toEqual([]);
});

test("keys, buttons and the slider step, and stop at the ends", async () => {
  const page = await open("steps", [wholeWay]);
  const { stepCount } = wholeWay;
  const moves = [
    [() => page.keyboard.press("ArrowLeft"), 1],
    [() => page.keyboard.press("ArrowRight"), 2],
    [() => page.getByText("Next →").click(), 3],
    [() => page.locator("#slider").fill("5"), 6],
    [() => page.locator("#slider").press("ArrowRight"), 7],
    [() => page.locator("#steps button").first().click(), 4],
    [() => page.keyboard.press("End"), stepCount],
    [() => page.keyboard.press("ArrowRight"), stepCount],
    [() => page.keyboard.press("Home"), 1],
  ];
  for (const [act, step] of moves) {
    await act();
    expect(await text(page, "#place")).toBe(`Step ${step} of ${stepCount}`);
  }
});

test("play goes to the end, and stops", async () => {
  const page = await open("play", [wholeWay], { reducedMotion: "no-preference" });
  await page.clock.install();
  await page.keyboard.press("p");
  expect(await text(page, "#play")).toBe("Pause");
  await page.clock.runFor(60_000);
  expect(await text(page, "nav")).toMatch(/Play\s+Step (\d+) of \1/);
});

test("a message is drawn all along its way, with its state's letter and its parts where they are", async () => {
  const page = await open("whole-way", [wholeWay]);
  const way = new Set();
  for (const _ of wholeWay.frames) {
    const sightings = await page.locator('.message[data-id="2"]').evaluateAll((strips) =>
      strips.map((strip) => {
        const parts = [...strip.children].slice(1).map((cell) => cell.children.length);
        return `${strip.closest(".lane").dataset.place} ${strip.querySelector(".mark").textContent} ${parts.join("")}`;
      }),
    );
    for (const sighting of sightings) way.add(sighting);
    await page.keyboard.press("ArrowRight");
  }
  // The digits: body in RAM, index entry in RAM, index entry on disk, body on disk.
  expect([...way]).toEqual(["q1 α 1100", "q2 β 0101", "delta δ 0011", "q3 γ 0111", "unacked γ 0111"]);

  await page.locator("#moves tr", { hasText: "delta → q3" }).getByRole("button").click();
  expect(await text(page, "#story")).toMatch(/delta → q3 message 1.*one index page is read/);
  expect(await text(page, ".tiles")).toMatch(/^2reads/);
  expect(await page.locator("#arrows .arc").count()).toBe(2);
  await shoot(page, "whole-way", true);
});

test.each([
  ["wide", { viewport: { width: 1280, height: 790 } }],
  ["dark", { viewport: { width: 1180, height: 760 }, colorScheme: "dark" }],
  ["tablet", { viewport: { width: 900, height: 1200 } }],
  ["phone", { viewport: { width: 340, height: 1500 } }],
])("a %s window shows all five lanes, and never scrolls sideways", async (name, settings) => {
  const page = await open(name, [tour], settings);
  const fullest = tour.frames.findIndex(({ model }) => model.lanes.q1.count && model.lanes.q2.count);
  for (const position of tour.frames.keys()) {
    await page.locator("#slider").fill(String(position));
    expect(await overflow(page)).toBe(0);
  }
  await page.locator("#slider").fill(String(fullest));
  expect(await page.locator(".lane:not(.empty):visible").count()).toBeGreaterThanOrEqual(5);
  const spills = (headings) => headings.filter((heading) => heading.scrollWidth > heading.clientWidth).length;
  expect(await page.locator(".heading").evaluateAll(spills)).toBe(0);
  await page.locator("#slider").blur();
  await shoot(page, name);
});

test("the page opens at a failure, with the model beside the engine", async () => {
  const [first, second, third] = wholeWay.frames;
  const { stats } = third.engine;
  const engine = { ...third.engine, stats: { ...stats, lanes: { ...stats.lanes, q3: 2, delta: 0 } } };
  const failure = { promise: "Lanes: they equal the model's", stepIndex: 2, expected: "q3: 1", actual: "q3: 2" };
  const broken = { ...wholeWay, file: "broken.json", failure, frames: [first, second, { ...third, engine }] };
  const page = await open("failure", [tour, broken]);
  expect(await text(page, "#place")).toMatch(/^Step 3 /);
  expect(await page.locator("#failure pre").allTextContents()).toEqual(["q3: 1", "q3: 2"]);
  expect(await page.locator("td.differs").allTextContents()).toEqual(["1", "1", "≠ 2", "≠ 0"]);
  await shoot(page, "failure");
  await page.keyboard.press("ArrowLeft");
  expect(await page.locator("#failure").isVisible()).toBe(false);
  await page.locator("#chooser").selectOption({ index: 0 });
  expect(await text(page, "#verdict")).toContain("holds");
});

test("a target's failure in the closing checks has a step of its own", async () => {
  const failure = { promise: "Delivery: it comes", stepIndex: 0, expected: "a message", actual: "none" };
  const target = { notes: ["Power loss was not tried."], run: async () => ({ failure, counts: {} }) };
  const page = await open("target", [await record("target.json", { version: 1, steps: [] }, target)]);
  expect(await page.locator("body").innerText()).toMatch(/not tried.*Closing checks.*The queue gives\s+none/s);
  expect(await page.locator("#lanes").isVisible()).toBe(false);
  await shoot(page, "target");
});

test("text from a trace stays text", async () => {
  const markup = `</script><!--<script>console.log(1)</script><img src=x onerror="console.log(2)">$&${"w".repeat(400)}`;
  const frames = [{ ...wholeWay.frames[0], text: markup, note: markup }];
  const failure = { promise: markup, stepIndex: 0, expected: markup, actual: markup };
  const page = await open("markup", [{ ...wholeWay, file: markup, about: markup, frames, failure }]);
  for (const selector of ["#file", "#about", "#step", ".note", "pre >> nth=1"]) {
    expect(await text(page, selector)).toBe(markup);
  }
  expect(await page.locator("img, body script").count()).toBe(0);
  expect(await overflow(page)).toBe(0);
});

test("a long trace of a deep queue keeps its end, and draws no more than a short one", async () => {
  const round = [{ op: "publish", size: 10 }, { op: "fetch" }, { op: "ack" }];
  const rounds = Array.from({ length: PAGE_FRAMES / 2 }, () => round).flat();
  const backlog = [
    { op: "publishBatch", sizes: [50], count: 20_000 },
    { op: "squeeze", bytes: 100_000 },
    { op: "fetchBatch", max: 3000 },
  ];
  const trace = { version: 1, disk: "simulated", steps: [...rounds, ...backlog] };
  const page = await open("long", [await record("long.json", trace)]);
  expect(await text(page, "#facts")).toContain("from step 10,004");
  await page.keyboard.press("End");
  expect(await text(page, "#place")).toBe("Step 30,003 of 30,003");
  expect(await text(page, '[data-place="unacked"] .count')).toBe("3,000");
  expect(await page.locator("body *").count()).toBeLessThan(800);
  await shoot(page, "long");
});

test("an empty trace, and steps with calls in flight, still give a page", async () => {
  const steps = [{ op: "publish", size: 1, await: false }, { op: "fetch" }];
  const page = await open("edges", [
    await record("a", { version: 1, steps: [] }),
    await record("b", { version: 1, steps }),
  ]);
  expect(await text(page, "#facts")).toMatch(/^0 steps/);
  await page.locator("#chooser").selectOption({ index: 1 });
  expect(await text(page, "#story")).toContain("in flight");
  expect(await text(page, '[data-place="q4"] .count')).toBe("1");
  await shoot(page, "in-flight");
});
