// A copy of the engine and the suite, as one bundle. The checkout is only read.
import { readFile, symlink } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";
import type { Edit } from "./plant.js";

/** The engine has changed, and an edit no longer says where it goes. */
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

export async function writeCopy(outfile: string, edits: readonly Edit[]): Promise<void> {
  const sources = await applyEdits(edits);
  const unused = new Set(sources.keys());
  await build({
    entryPoints: [join(PACKAGE_ROOT, "properties/tools/plants/hunter.ts")],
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
          onLoad({ filter: /\.ts$/ }, ({ path }) =>
            unused.delete(path) ? { contents: sources.get(path) as string, loader: "ts" } : undefined,
          ),
      },
    ],
  }).catch((error: Error) => {
    throw edits.length > 0 ? new Stale(`the edited engine does not build: ${error.message}`) : error;
  });
  if (unused.size > 0) throw new Stale(`the engine no longer imports ${[...unused].join(", ")}`);
}
