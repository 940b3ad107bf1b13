// What Stryker runs: the tests of internals, example tests of `npm test`, and each fixed seed as a test of its own.
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import {
  afterEach,
  collectTests,
  test as declare,
  getFn,
  getHooks,
  startTests,
  type Task,
  type Test,
  type VitestRunner,
} from "@vitest/runner";

/** By name. */
export type Checks = Map<string, () => Promise<unknown>>;

/** The checks are loaded a group at a time: this one, or a file of tests. */
export const SEEDS = "seeds";

const TESTS = join(dirname(fileURLToPath(import.meta.url)), "../../tests");
/** Those that call the model or the engine in this process. Only `afterEach` among their hooks is run. */
const TEST_FILES =
  /^(internals\/.*\.internal|(api|bad-sectors|model|saved-traces|real-disk|parsers|damage|repair|conform|explore|field-faults|format|operations).*\.test)\.js$/;
/** These need the main thread, or a second process. */
const CANNOT_RUN_HERE = /umask|one in another/;

export function groups(): string[] {
  return [SEEDS, ...readdirSync(TESTS, { recursive: true, encoding: "utf8" }).filter((path) => TEST_FILES.test(path))];
}

export function loadChecks(group: string): Promise<Checks> {
  return group === SEEDS ? loadSeeds() : loadExamples(group);
}

async function loadSeeds(): Promise<Checks> {
  const { STRATEGIES } = await import("../strategies.js");
  const checks: Checks = new Map();
  for (const { profile, seed, run } of STRATEGIES.suite(0)) {
    checks.set(`${profile}, seed ${seed}`, async () => {
      const { finding } = await run();
      if (finding) throw new Error(finding.failure.promise);
    });
  }
  return checks;
}

/** Collected once and then called directly, since starting vitest takes a hundred times as long as most kills. */
async function loadExamples(path: string): Promise<Checks> {
  const files = await collectTests(
    [join(TESTS, path)],
    runnerOf((file) => import(pathToFileURL(file).href)),
  );
  for (const { name, result } of files) if (result?.errors) throw new Error(`${name}: ${result.errors[0]?.message}`);
  const checks: Checks = new Map();
  for (const test of files.flatMap(testsIn)) {
    if (test.mode !== "run" || CANNOT_RUN_HERE.test(test.name)) continue;
    checks.set(checks.has(test.fullName) ? `${test.fullName} (${test.id})` : test.fullName, () => runTest(test));
  }
  return checks;
}

function testsIn(task: Task): Test[] {
  return task.type === "test" ? [task] : task.tasks.flatMap(testsIn);
}

function runnerOf(importFile: VitestRunner["importFile"]): VitestRunner {
  const config = { root: TESTS, setupFiles: [], tags: [], sequence: {}, testTimeout: 0, hookTimeout: 0 };
  const trace = (_: string, ...rest: (() => unknown)[]): unknown => rest.at(-1)?.();
  return { config, importFile, trace } as unknown as VitestRunner;
}

/** Declares the test anew, alone in a file that is never imported, so that its own module is loaded only once. */
async function runTest(test: Test): Promise<void> {
  const declareAlone = (): void => {
    for (const hook of getHooks(test.file).afterEach) afterEach(hook);
    declare(test.name, getFn(test));
  };
  const [file] = await startTests([test.file.filepath], runnerOf(declareAlone));
  const { result } = file?.tasks[0] ?? {};
  if (result?.state !== "pass") throw new Error(result?.errors?.[0]?.message ?? "the test did not run");
}
