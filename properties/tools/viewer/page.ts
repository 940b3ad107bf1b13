import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";
import type { Recording } from "./recording.js";

/** Of a longer trace the page keeps the end, where a failure is. */
export const PAGE_FRAMES = 20_000;

/** The package ships this folder as source, so a checkout and an installation build the same page. */
const BROWSER = join(PACKAGE_ROOT, "properties/tools/viewer/browser");

/** One HTML file that needs no other, and whose policy lets it fetch nothing and run no script but its own. */
export async function renderPage(recordings: readonly Recording[]): Promise<string> {
  const [template, script, style] = await Promise.all([
    readFile(join(BROWSER, "page.html"), "utf8"),
    bundle("main.ts"),
    bundle("styles/main.css"),
  ]);
  const shown = recordings.map((recording) => ({ ...recording, frames: recording.frames.slice(-PAGE_FRAMES) }));
  // With no "<" in it, no text from a trace can end the element.
  const data = JSON.stringify(shown).replaceAll("<", "\\u003c");
  const policy = `default-src 'none'; script-src '${digest(script)}'; style-src '${digest(style)}'`;
  const head = [
    `<meta http-equiv="Content-Security-Policy" content="${policy}">`,
    `<style>${style}</style>`,
    `<script type="application/json" id="recordings">${data}</script>`,
    `<script type="module">${script}</script>`,
  ];
  return template.replace("</head>", () => [...head, "</head>"].join("\n"));
}

async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [join(BROWSER, entry)],
    bundle: true,
    minify: true,
    format: "esm",
    tsconfigRaw: {},
    write: false,
  });
  return outputFiles.map((file) => file.text).join("");
}

function digest(text: string): string {
  return `sha256-${createHash("sha256").update(text).digest("base64")}`;
}
