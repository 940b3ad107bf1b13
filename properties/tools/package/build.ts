// Builds the package in the current directory: varq at the root, or varq-engine in impl/.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { buildSync } from "esbuild";

rmSync("dist", { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { stdio: "inherit" });

// TypeScript's `node16` lets CommonJS import only declarations that are CommonJS themselves.
for (const file of readdirSync("dist", { recursive: true, encoding: "utf8" })) {
  if (file.endsWith(".d.ts")) cpSync(join("dist", file), join("dist/cjs", file));
}
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');

// For loaders that cannot require an ES module, such as Jest's. Node can, and never loads this second copy.
buildSync({
  entryPoints: ["dist/impl/index.js"],
  outfile: "dist/cjs/impl/index.js",
  bundle: true,
  platform: "node",
  define: { "import.meta.url": "undefined" },
});
for (const folder of ["model", "properties"].filter((folder) => existsSync(join("dist", folder)))) {
  writeFileSync(`dist/cjs/${folder}/index.js`, `module.exports = require("../../${folder}/index.js");\n`);
}
