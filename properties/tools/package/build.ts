// Builds the package in the current directory: varq at the root, or varq-engine in impl/.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { buildSync } from "esbuild";
import ts from "typescript";

rmSync("dist", { recursive: true, force: true });
const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
execFileSync(process.execPath, [tsc, "-p", "tsconfig.build.json"], { stdio: "inherit" });

const folders = ["impl", "model", "properties"].filter((folder) => existsSync(join("dist", folder)));
const reached = new Set(folders.map((folder) => join(folder, "index.d.ts")));
for (const file of reached) {
  for (const { fileName } of ts.preProcessFile(readFileSync(join("dist", file), "utf8")).importedFiles) {
    if (fileName.startsWith(".")) reached.add(join(dirname(file), fileName.replace(/js$/, "d.ts")));
  }
}
for (const file of readdirSync("dist", { recursive: true, encoding: "utf8" })) {
  // TypeScript's `node16` lets CommonJS import only declarations that are CommonJS themselves.
  if (reached.has(file)) cpSync(join("dist", file), join("dist/cjs", file));
  // No entry point imports these declarations, and each would take a block of the user's disk.
  else if (file.endsWith(".d.ts")) rmSync(join("dist", file));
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
for (const folder of folders.filter((folder) => folder !== "impl")) {
  writeFileSync(`dist/cjs/${folder}/index.js`, `module.exports = require("../../${folder}/index.js");\n`);
}
