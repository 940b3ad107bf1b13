// The page's controls and its picture of the lanes.
import { expect, test } from "vitest";
import { HANDOVERS } from "../../../model/index.js";
import { PAGE_FRAMES } from "../../tools/viewer/page.js";
import { record } from "../../tools/viewer/record.js";
import { open, overflow, recorded, shoot, text, useBrowser } from "./browser.js";

useBrowser();

const wholeWay = await recorded("traces/examples/whole-way.json");
const tour = await recorded("traces/viewer/tour.json");

test("the tour takes every hand-over", () => {
  const taken = new Set(tour.frames.flatMap(({ moves }) => moves.map(({ kind }) => kind)));
  expect(HANDOVERS.filter((handover) => !taken.has(handover))).toEqual([]);
});

test("delays, deadlines and burial are told in words", async () => {
  const page = await open("retries", [await recorded("traces/viewer/retries.json")]);
  const expected = [
    [1, "#story", "publish 1 message, due in 60,000 ms"],
    [3, "#story", "publish 1 message, expiring in 30,000 ms"],
    [6, "#story", "bury 1, for “The target answered 500”"],
    [7, "#owed", "delayed20 due in 60,000 ms2 due in 5,000 msdead11 “The target answered 500”"],
    [8, "#story", "showed 0, 2"],
    [9, "#story", "The wall clock jumps ahead by 30,000 ms.Message 2 fell due."],
    [10, "#story", "Message 3 expired."],
    [11, "#story", "revived 1 message"],
    [12, '[data-place="returned"]', "returned2"],
  ];
  for (const [step, selector, words] of expected) {
    await page.locator("#slider").fill(String(step - 1));
    await expect.poll(() => text(page, selector)).toContain(words);
    if (step === 9) await shoot(page, "retries");
  }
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
    [() => page.locator("#steps a").first().click(), 4],
    [() => page.keyboard.press("End"), stepCount],
    [() => page.keyboard.press("ArrowRight"), stepCount],
    [() => page.keyboard.press("Home"), 1],
  ];
  for (const [act, step] of moves) {
    await act();
    await expect.poll(() => text(page, "#place")).toBe(`Step ${step} of ${stepCount}`);
  }
});

test("a step has an address, which Back and a reload keep, and keys step after another trace is chosen", async () => {
  const page = await open("address", [wholeWay, tour]);
  const place = () =>
    page.evaluate(() => ["file", "place", "slider", "chooser"].map((id) => window[id].value ?? window[id].textContent));
  const at = ({ file, stepCount }, step) => [file, `Step ${step} of ${stepCount}`, `${step - 1}`, `✓ ${file}`];
  await page.keyboard.press("ArrowRight");
  await page.locator("#chooser").focus();
  await page.locator("#chooser").selectOption({ index: 1 });
  await expect.poll(place).toEqual(at(tour, 1));
  await page.keyboard.press("ArrowRight");
  await page.keyboard.press("ArrowRight");
  await expect.poll(() => page.url()).toMatch(/#trace=2&step=3$/);
  await page.reload();
  await expect.poll(place).toEqual(at(tour, 3));
  await page.goBack();
  await expect.poll(place).toEqual(at(wholeWay, 2));
});

test.each([1280, 340])("large ids are whole and do not overlap, in a window of %i px", async (width) => {
  const enlarged = JSON.parse(JSON.stringify(tour), (key, value) => (key === "id" ? value + 2 ** 24 : value));
  const page = await open("ids", [enlarged], { viewport: { width, height: 800 } });
  const fits = (id) => /^\d{8}$/.test(id.textContent) && id.offsetWidth <= id.closest(".strip").offsetWidth;
  for (const position of [3, 47]) {
    await page.locator("#slider").fill(String(position));
    const ids = await page.locator("#stage .id").all();
    expect(new Set(await Promise.all(ids.map((id) => id.evaluate(fits))))).toEqual(new Set([true]));
    expect(await overflow(page)).toBe(0);
  }
  await shoot(page, `ids-${width}`);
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

  await page.locator("#moves tr", { hasText: "delta → q3" }).getByRole("link").click();
  await page.locator("#story", { hasText: "delta → q3" }).waitFor();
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
  expect(await page.locator("#arrows .arc:visible").count()).toBe(2);
  await shoot(page, name);
});

test("text from a trace stays text", async () => {
  const markup = `</script><!--<script>console.log(1)</script><img src=x onerror="console.log(2)">$&${"w".repeat(400)}`;
  const frames = [
    {
      ...wholeWay.frames[0],
      text: markup,
      calls: [{ step: 1, text: markup, result: markup }],
      incidents: [{ kind: "fault", text: markup }],
    },
  ];
  const failure = { promise: markup, stepIndex: 0, expected: markup, actual: markup };
  const page = await open("markup", [
    { ...wholeWay, file: markup, about: markup, frames, failure, explanation: markup },
  ]);
  for (const selector of ["#file", "#about", "#step", ".calls code", ".fault", ".explanation", "pre >> nth=1"]) {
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
  await expect.poll(() => text(page, "#caption")).toContain("A call is in flight");
  expect(await text(page, '[data-place="q4"] .count')).toBe("1");
  await shoot(page, "in-flight");
});
