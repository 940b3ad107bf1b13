// The package as a user gets it: installed outside the checkout, from a tarball and from git. Git gives the last commit.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { PACKAGE_ROOT } from "../../search/campaign/paste.js";
import { asInCheckout, env, pack, scratchDirectory, shell } from "./user.js";

const [scratch, tarball] = [scratchDirectory(), pack(".")];

describe.each([
  ["a tarball", tarball],
  ["git", `git+${pathToFileURL(PACKAGE_ROOT)}`],
])("installed from %s", (name, source) => {
  const project = join(scratch, `a user's project from ${name}`);
  const run = (command, status) => shell(project, command, status);
  const write = (file, content) => writeFileSync(join(project, file), content);
  const example = "node_modules/varq/traces/examples/whole-way.json";

  beforeAll(() => {
    mkdirSync(project);
    write("package.json", '{ "type": "module" }');
    run(`npm install --no-audit --no-fund "${source}"`);
  });

  /** Until the test ends, the installed engine runs `sabotage` on each queue that it opens. */
  function breakEngine(sabotage) {
    const [entry, sound] = ["index.js", "sound.js"].map((file) => join(project, "node_modules/varq/dist/impl", file));
    renameSync(entry, sound);
    onTestFinished(() => renameSync(sound, entry));
    writeFileSync(
      entry,
      `import * as sound from "./sound.js";
      export * from "./sound.js";
      export const openQueue = (...args) => sound.openQueue(...args).then((queue) => ((${sabotage})(queue), queue));`,
    );
  }

  test("every command has help with an example", () => {
    const commands = [...run("npx varq --help").matchAll(/^ {2}(\w+) \[options]/gm)].map(([, command]) => command);
    expect(commands.join(" ")).toBe("fuzz replay check conform inspect repair peek export import drop revive");
    for (const command of commands) {
      const json = command === "export" ? "JSON Lines" : "--json";
      expect(run(`npx varq ${command} --help`)).toMatch(new RegExp(`${json}.*Examples?:\\n +varq ${command}`, "s"));
    }
  });

  test("fuzz, replay and check run", () => {
    expect(JSON.parse(run("npx varq fuzz --seed 1 --runs 40 --json"))).toMatchObject({ holds: true, runs: 40 });
    expect(run("npx varq fuzz --seed 1 --runs 1 --profile kills")).toMatch(/\d real kills/);
    expect(run(`npx varq replay ${example} --html page.html`)).toContain("Every promise held.");
    expect(readFileSync(join(project, "page.html"), "utf8")).toContain("How a variable queue works");
    expect(JSON.parse(run("npx varq check --messages 2 --json")).holds).toBe(true);
    expect(run(`(npx varq replay ${example} ${example} | true) 2>&1`)).toBe("");
    run("npx varq fuzz --shard 3/2", 2);
  });

  test("a broken engine gives a short trace, and a command that fails the same way", () => {
    breakEngine("(queue) => { queue.purge = async () => 0; }");
    const report = run(`npx varq fuzz --seed 1 --profile lockstep --out "it's found"`, 1).trimEnd().split("\n");
    const [file] = readdirSync(join(project, "it's found"));
    expect(JSON.parse(readFileSync(join(project, "it's found", file), "utf8")).steps.length).toBeLessThanOrEqual(2);
    expect(report.at(-1)).toMatch(/^ +npx varq replay /);
    expect(run(report.at(-1), 1)).toContain(report.find((line) => line.startsWith("Broken promise")));
  });

  test("an engine that ends the process is reported, with a command that repeats the run", () => {
    breakEngine("() => process.exit(3)");
    const { failure } = JSON.parse(run("npx varq fuzz --seed 1 --profile lockstep --json", 1));
    expect(run(failure.command, 1)).toContain(failure.promise);
  });

  test("Ctrl-C ends a campaign with what it reached, and leaves nothing behind", async () => {
    const temporary = mkdtempSync(join(scratch, "tmp-"));
    const settings = { cwd: project, env: { ...env, TMPDIR: temporary }, detached: true };
    const child = spawn("node_modules/.bin/varq", ["fuzz", "--time", "300", "--seed", "1", "--counts"], settings);
    const [printed, exited] = [text(child.stdout), once(child, "exit")];
    for await (const chunk of child.stderr.iterator({ destroyOnReturn: false })) if (/\d runs/.test(chunk)) break;
    process.kill(-child.pid, "SIGINT");
    expect(await exited).toEqual([0, null]);
    expect(await printed).toMatch(/hand-over.*Seed 1: [1-9].*Interrupted\. Every promise held\./s);
    expect(readdirSync(temporary)).toEqual([]);
    // A worker's own children end a moment after it.
    await vi.waitFor(() => expect(() => process.kill(-child.pid, 0)).toThrow("ESRCH"), 5000);
  });

  test("importing varq loads the engine and its lock, and no test library", () => {
    write(
      "hooks.js",
      `import { writeSync } from "node:fs";
      export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context));`,
    );
    write(
      "use.js",
      `import { register } from "node:module";
      register("./hooks.js", import.meta.url);
      const queue = await (await import("varq")).openQueue("queue");
      await queue.publish("hello");
      await queue.close();`,
    );
    const loaded = run("node use.js").matchAll(/node_modules\/(varq\/dist\/\w+|[^/]+)/g);
    const places = new Set([...loaded].map(([, place]) => place));
    places.delete("fs-native-extensions");
    expect([...places]).toEqual(["varq/dist/impl"]);
  });

  test("a user's TypeScript test has types, and checks the engine and their own queue", () => {
    run(`npm install --no-audit --no-fund --save-dev ${asInCheckout("typescript", "vitest", "@types/node")}`);
    write(
      "forgetful.ts",
      `import type { TargetModule } from "varq/check";
      const open = () => ({ publish() {}, fetch: () => undefined, close() {} });
      export default { open } satisfies TargetModule;`,
    );
    write(
      "own.test.ts",
      `import { openQueue } from "varq";
      import { BrokenPromiseError, fuzz, replay } from "varq/check";
      import { emptyQueue, ready } from "varq/model";
      import { expect, test, vi } from "vitest";

      // @ts-expect-error: it would pass if the types were missing.
      const wrong = () => openQueue("queue", { memoryLimit: "1" });

      test("all three entry points work", { timeout: 300_000 }, async () => {
        expect(ready(emptyQueue(2))).toEqual([]);
        expect((await fuzz({ seed: 1, runs: 5 })).runs).toBe(5);
        await replay("${example}");
        await expect(fuzz({ target: "forgetful.ts", out: "found" })).rejects.toThrow(BrokenPromiseError);
        await expect(replay("${example}", { target: "forgetful.ts" })).rejects.toThrow("--target forgetful.ts");
      });`,
    );
    run("npx tsc --noEmit --strict --module nodenext --target es2023 --types node --skipLibCheck own.test.ts");
    write("types.ts", 'import "varq";\nimport "varq/model";\nimport "varq/check";');
    run("npx tsc --noEmit --strict --module nodenext --target es2023 --types node types.ts");
    expect(run("npx vitest run")).toContain("1 passed");
  });
});
