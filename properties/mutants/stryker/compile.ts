// Runs in Stryker's sandbox, once it has put its switches into the source. Writes JavaScript beside each file.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

/** Stryker's own way of counting what each test reaches costs more than the engine does. */
function countHits(_: string, ids: string): string {
  return `(${ids.replace(/"(\d+)"/g, "mutantHits[$1]++")})`;
}

await build({
  entryPoints: ["model/**/*.ts", "impl/**/*.ts", "properties/**/*.ts"],
  outbase: ".",
  outdir: ".",
  format: "esm",
  target: "node20",
  logLevel: "error",
  plugins: [
    {
      name: "count hits cheaply",
      setup: ({ onLoad }) =>
        onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
          contents: (await readFile(path, "utf8")).replace(/stryCov_\w+\(("[^)]*)\)/g, countHits),
          loader: "ts",
        })),
    },
  ],
});
