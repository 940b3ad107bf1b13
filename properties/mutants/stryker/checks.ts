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
import { STRATEGIES } from "../strategies.js";

export interface Check {
  readonly name: string;
  readonly isGenerated: boolean;
  run(): Promise<unknown>;
}

const TESTS = join(dirname(fileURLToPath(import.meta.url)), "../../tests");
/** Those that call the model or the engine in this process. Only `afterEach` among their hooks is run. */
const TEST_FILES = [
  "model",
  "saved-traces",
  "real-disk",
  "parsers",
  "damage-at-rest",
  "repair",
  "conform",
  "explore",
  "api-consumers",
  "api-errors",
  "field-faults",
  "format",
  "operations",
  "api-fairness",
];
/** These need the main thread, or a second process. */
const CANNOT_RUN_HERE = /umask|one in another/;

export function generatedChecks(): Check[] {
  return STRATEGIES.suite(0).map(({ profile, seed, run }) => ({
    name: `${profile}, seed ${seed}`,
    isGenerated: true,
    async run(): Promise<void> {
      const { finding } = await run();
      if (finding) throw new Error(finding.failure.promise);
    },
  }));
}

/** Collected once and then called directly, since starting vitest takes a hundred times as long as most kills. */
export async function exampleChecks(): Promise<Check[]> {
  const internals = readdirSync(join(TESTS, "internals")).filter((name) => name.endsWith(".internal.js"));
  const paths = [
    ...TEST_FILES.map((name) => join(TESTS, `${name}.test.js`)),
    ...internals.map((name) => join(TESTS, "internals", name)),
  ];
  const files = await collectTests(
    paths,
    runnerOf((path) => import(pathToFileURL(path).href)),
  );
  for (const { name, result } of files) if (result?.errors) throw new Error(`${name}: ${result.errors[0]?.message}`);
  return files
    .flatMap(testsIn)
    .filter(({ mode, name }) => mode === "run" && !CANNOT_RUN_HERE.test(name))
    .map((test) => ({ name: `${test.fullName} (${test.id})`, isGenerated: false, run: () => runTest(test) }));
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
