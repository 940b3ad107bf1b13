// The part of `npm test` that Stryker runs: each example test, and each fixed seed as a test of its own.
import { dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { collectTests, getFn, getHooks, type Task, type Test, type VitestRunner } from "@vitest/runner";
import { STRATEGIES } from "../strategies.js";

export interface Check {
  readonly name: string;
  readonly isGenerated: boolean;
  run(): Promise<unknown>;
}

const TESTS = join(dirname(fileURLToPath(import.meta.url)), "../../tests");
/** Those that call the model or the engine in this process. Only `afterEach` among their hooks is run. */
const TEST_FILES = ["model", "saved-traces", "real-disk", "parsers", "damage-at-rest", "repair", "conform", "explore"];
/** A thread may not set the umask. */
const NEEDS_MAIN_THREAD = /umask/;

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
  const runner = {
    config: { root: TESTS, setupFiles: [], tags: [], sequence: {}, testTimeout: 0, hookTimeout: 0 },
    importFile: (path: string) => import(pathToFileURL(path).href),
    trace: (_: string, ...rest: (() => unknown)[]) => rest.at(-1)?.(),
  };
  const paths = TEST_FILES.map((name) => join(TESTS, `${name}.test.js`));
  const files = await collectTests(paths, runner as unknown as VitestRunner);
  for (const { name, result } of files) if (result?.errors) throw new Error(`${name}: ${result.errors[0]?.message}`);
  return files
    .flatMap(testsIn)
    .filter(({ mode, name }) => mode === "run" && !NEEDS_MAIN_THREAD.test(name))
    .map((test) => ({ name: `${test.fullName} (${test.id})`, isGenerated: false, run: () => runTest(test) }));
}

function testsIn(task: Task): Test[] {
  return task.type === "test" ? [task] : task.tasks.flatMap(testsIn);
}

async function runTest(test: Test): Promise<void> {
  try {
    await getFn(test)();
  } finally {
    for (const hook of getHooks(test.file).afterEach) await hook(test.context, test.file);
  }
}
