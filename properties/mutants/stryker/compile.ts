// Runs in Stryker's sandbox, once it has put its switches into the source. Writes JavaScript beside each file.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

/** Stryker's own switches and counters cost more than the engine does. These use the `mutants` of thread.ts. */
function cheapen(source: string): string {
  return source
    .replace(/stryCov_\w+\(("[^)]*)\)/g, (_, ids: string) => `(${ids.replace(/"(\d+)"/g, "mutants.hits[$1]++")})`)
    .replace(/stryMutAct_\w+\("(\d+)"\)/g, "(mutants.active === $1 && mutants.pass())");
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
      name: "cheap switches",
      setup: ({ onLoad }) =>
        onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
          contents: cheapen(await readFile(path, "utf8")),
          loader: "ts",
        })),
    },
  ],
});
