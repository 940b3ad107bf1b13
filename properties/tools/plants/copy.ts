// Bundles a copy of the engine and the suite, with a plant's edits applied. The checkout is only read.
import { readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";
import type { Edit } from "./plant.js";

/** The engine has changed, so that a plant's edit no longer applies. */
export class Stale extends Error {}

/** Lets the bundles in `directory` find the installed packages. */
export function linkPackages(directory: string): Promise<void> {
  return symlink(join(PACKAGE_ROOT, "node_modules"), join(directory, "node_modules"), "junction");
}

/** The edited sources, by path. */
export async function applyEdits(edits: readonly Edit[]): Promise<Map<string, string>> {
  const sources = new Map<string, string>();
  for (const [file, find, replacement] of edits) {
    const path = join(PACKAGE_ROOT, "impl", file);
    const parts = (sources.get(path) ?? (await readFile(path, "utf8").catch(() => ""))).split(find);
    if (parts.length !== 2) throw new Stale(`impl/${file} has ${parts.length - 1} of ${JSON.stringify(find)}`);
    sources.set(path, parts.join(replacement));
  }
  return sources;
}

/**
 * `REPEATER` bundles the `REPEATED` files at run time, relative to its own URL, so that URL is pointed at edited
 * copies.
 */
const REPEATER = "properties/drivers/repetition/repeat.ts";
const REPEATED = ["properties/drivers/repetition/repeat.worker", "impl/index"];

export async function writeCopy(outfile: string, edits: readonly Edit[]): Promise<void> {
  const sources = await applyEdits(edits);
  const root = `${outfile}.root`;
  const repeater = await readFile(join(PACKAGE_ROOT, REPEATER), "utf8");
  const url = JSON.stringify(pathToFileURL(join(root, REPEATER)));
  sources.set(join(PACKAGE_ROOT, REPEATER), repeater.replaceAll(/(?<!")import\.meta\.url/g, url));
  const unused = new Set(sources.keys());
  await bundle("properties/tools/plants/hunter", outfile, sources, unused).catch((error: Error) => {
    throw edits.length > 0 ? new Stale(`the edited engine does not build: ${error.message}`) : error;
  });
  if (unused.size > 0) throw new Stale(`the engine no longer imports ${[...unused].join(", ")}`);
  for (const entry of REPEATED) await bundle(entry, join(root, `${entry}.js`), sources, unused);
}

/** Bundles `entry`, with `sources` in place of the files on disk. Deletes each path that it loads from `unused`. */
async function bundle(
  entry: string,
  outfile: string,
  sources: Map<string, string>,
  unused: Set<string>,
): Promise<void> {
  await build({
    entryPoints: [join(PACKAGE_ROOT, `${entry}.ts`)],
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    target: "node20",
    logLevel: "silent",
    plugins: [
      {
        name: "plant",
        setup: ({ onLoad }) =>
          onLoad({ filter: /\.ts$/ }, ({ path }) => {
            const contents = sources.get(path);
            unused.delete(path);
            return contents === undefined ? undefined : { contents, loader: "ts" };
          }),
      },
    ],
  });
}
