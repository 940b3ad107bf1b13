// Runs in Stryker's sandbox, once it has put its switches into the source. Writes JavaScript beside each file.
import { readFile } from "node:fs/promises";
import { build } from "esbuild";

await build({
  entryPoints: ["model/**/*.ts", "impl/**/*.ts", "properties/**/*.ts"],
  outbase: ".",
  outdir: ".",
  format: "esm",
  target: "node20",
  logLevel: "error",
  plugins: [
    {
      // Counting what each test reaches costs more than the engine itself, and only the first run needs it.
      name: "count only when asked",
      setup: ({ onLoad }) =>
        onLoad({ filter: /\.ts$/ }, async ({ path }) => ({
          contents: (await readFile(path, "utf8")).replace(/stryCov_\w+\("/g, "globalThis.isCounting && $&"),
          loader: "ts",
        })),
    },
  ],
});
