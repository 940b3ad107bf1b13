// The engine in a user's program, from either package: module systems, types, Jest, bundles and the lock.
import { mkdtempSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { publint } from "publint";
import { beforeAll, describe, expect, test } from "vitest";
import { asInCheckout, pack, scratchDirectory, shell } from "./user.js";

const INSTALL = "npm install --no-audit --no-fund";
const ROUND_TRIP = `async function roundTrip() {
  const first = await openQueue(\`queue-\${process.pid}\`);
  await first.publishBatch(["a", Buffer.from("b"), Uint8Array.of(99)]);
  const refusal = await openQueue(\`queue-\${process.pid}\`).catch((error) => error);
  await first.close();
  const second = await openQueue(\`queue-\${process.pid}\`);
  const bodies = (await second.fetchBatch(9)).map(({ body }) => body).join("");
  await second.close();
  return \`\${bodies} \${refusal instanceof QueueError && refusal.code}\`;
}`;
const PRINTED = "roundTrip().then(console.log, (error) => console.log(error.name, error.message));";

describe.each([
  ["varq", ".", ["varq/model", "varq/check"]],
  ["varq-engine", "./impl", []],
])("%s", (name, folder, otherEntries) => {
  const [tarball, project, deployments] = [pack(folder), scratchDirectory(), scratchDirectory()];
  const run = (command) => shell(project, command);
  const write = (file, content) => writeFileSync(join(project, file), content);
  const imported = `import { openQueue, QueueError } from "${name}";\n${ROUND_TRIP}\n`;
  const required = `const { openQueue, QueueError } = require("${name}");\n${ROUND_TRIP}\n`;
  const alone = {};

  beforeAll(() => {
    write("package.json", "{}");
    run(`${INSTALL} "${tarball}"`);
    alone.kib = Number.parseInt(run("du -sk node_modules"), 10);
    alone.lock = run("cat package-lock.json");
    run(`${INSTALL} ${asInCheckout("typescript", "@types/node", "esbuild")} jest@30`);
    write("use.mjs", imported + PRINTED);
    write("use.cjs", required + PRINTED);
  });

  test("publint finds nothing", async () => {
    const { messages } = await publint({ pack: { tarball: new Uint8Array(readFileSync(tarball)).buffer } });
    expect(messages).toEqual([]);
  });

  test.runIf(name === "varq-engine")("installs in 4 MB, with no install script", () => {
    expect(alone.kib * 1024).toBeLessThanOrEqual(4e6);
    expect(alone.lock).not.toContain("hasInstallScript");
  });

  test("import and require give the same module, which works", () => {
    expect(run("node use.mjs && node use.cjs")).toBe("abc LOCKED\n".repeat(2));
    for (const entry of [name, ...otherEntries]) {
      const same = `import("${entry}").then((all) => console.log(Object.keys(all).every((key) => all[key] === require("${entry}")[key])))`;
      expect(run(`node -e '${same}'`)).toBe("true\n");
    }
  });

  test.each([
    ["node10", "commonjs", "typed.ts"],
    ["node16", "node16", "typed.cts typed.mts"],
    ["nodenext", "nodenext", "typed.cts typed.mts"],
    ["bundler", "esnext", "typed.ts"],
  ])("types resolve under %s", (resolution, module, files) => {
    const typed = `import { openQueue } from "${name}";
      ${otherEntries.map((entry, nth) => `export * as entry${nth} from "${entry}";`).join("\n")}
      // @ts-expect-error: it would pass if the types were missing.
      openQueue("queue", { memoryLimit: "1" });`;
    for (const file of files.split(" ")) write(file, typed);
    const options = "--noEmit --strict --esModuleInterop --target es2022 --types node";
    run(`npx tsc ${options} --module ${module} --moduleResolution ${resolution} ${files}`);
  });

  test("works under Jest, with no settings or as an ES module", () => {
    const passes = 'test("a round trip", async () => expect(await roundTrip()).toBe("abc LOCKED"));';
    write("required.test.js", required + passes);
    run("npx jest required.test.js");
    write("imported.test.mjs", otherEntries.map((entry) => `import "${entry}";\n`).join("") + imported + passes);
    run("NODE_OPTIONS=--experimental-vm-modules npx jest imported.test.mjs");
  });

  test.each([
    ["use.mjs", "esm", "bundle.mjs"],
    ["use.mjs", "cjs", "bundle.cjs"],
    ["use.cjs", "cjs", "bundle.cjs"],
  ])("%s in an %s bundle works beside the lock, and otherwise names the fix", (source, format, bundle) => {
    run(`npx esbuild ${source} --bundle --platform=node --format=${format} --outfile=${bundle}`);
    expect(run(`node ${bundle}`)).toBe("abc LOCKED\n");
    const elsewhere = mkdtempSync(join(deployments, "app-"));
    renameSync(join(project, bundle), join(elsewhere, bundle));
    const failure = shell(elsewhere, `node ${bundle}`);
    expect(failure).toMatch(/^QueueError varq's file lock.*Bundling/);
    writeFileSync(join(elsewhere, "package.json"), "{}");
    shell(elsewhere, /`(.+)`/.exec(failure)[1]);
    expect(shell(elsewhere, `node ${bundle}`)).toBe("abc LOCKED\n");
  });

  test("a lock that does not load says so", () => {
    const onAnotherProcessor = 'Object.defineProperty(process, "arch", { value: "riscv64" }); require("./use.cjs")';
    expect(run(`node -e '${onAnotherProcessor}'`)).toMatch(/^QueueError varq's file lock does not load on .*riscv64/);
  });
});
