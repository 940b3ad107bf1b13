// Opens pages in real Chromium. Screenshots go to reports/viewer/.
import { execFileSync } from "node:child_process";
import { mkdir, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, chromium } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { renderPage } from "../../tools/viewer/page.js";
import { record } from "../../tools/viewer/record.js";
import { loadTrace } from "../../trace/file.js";

const REPORTS = resolve("reports/viewer");
const FIND_BROWSER =
  "command -v chromium || command -v google-chrome || { echo 'Set CHROMIUM to a browser.' >&2; exit 1; }";
let browser: Browser;
const problems = [];

/** Each file of tests has a browser of its own, and a test fails if its page logs, throws or makes a request. */
export function useBrowser() {
  beforeAll(async () => {
    await mkdir(REPORTS, { recursive: true });
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", FIND_BROWSER], { encoding: "utf8" }).trim(),
      args: ["--disable-background-networking"],
      chromiumSandbox: process.getuid?.() !== 0,
    });
  }, 60_000);
  afterAll(() => browser.close());
  afterEach(() => expect(problems.splice(0)).toEqual([]));
}

export const recorded = async (file) => record(file, await loadTrace(file));

export async function open(name, recordings, settings = {}) {
  const url = pathToFileURL(`${REPORTS}/${name}.html`);
  await writeFile(url, await renderPage(recordings));
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, reducedMotion: "reduce", ...settings });
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => problems.push(message.text()));
  page.on("request", (request) => request.url() === url.href || problems.push(`a request for ${request.url()}`));
  await page.goto(url.href);
  return page;
}

export const shoot = (page, name, fullPage = false) => page.screenshot({ path: `${REPORTS}/${name}.png`, fullPage });
export const text = (page, selector) => page.locator(selector).textContent();
export const overflow = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
