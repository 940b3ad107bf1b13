import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { V8_FLAGS } from "./properties/search/campaign/v8-flags.js";

const isLong = ({ moduleId }: TestSpecification): number => Number(/\/fuzz-[^/]*$/.test(moduleId));

/** The generated runs take longest. Started last, they would leave a core idle. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig({
  test: {
    include: ["properties/tests/**/*.test.ts"],
    setupFiles: ["properties/tests/support/watched.ts"],
    // Generous on purpose: no test is about speed, so a slow machine must not fail one.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    sequence: { sequencer: LongestFirst },
    isolate: false,
    execArgv: [...V8_FLAGS],
    maxWorkers: "100%",
  },
});
