import { register } from "tsx/esm/api";

// Stryker loads its plugins in this process too, and ours is TypeScript.
register();

export default {
  mutate: ["model/**/*.ts", "impl/**/*.ts"],
  plugins: ["./properties/mutants/stryker/plugin.ts"],
  testRunner: "varq",
  testRunnerNodeArgs: ["--import", "tsx"],
  checkerNodeArgs: ["--import", "tsx"],
  buildCommand: "node --import tsx properties/mutants/stryker/compile.ts",
  ignorePatterns: ["dist", "reports"],
  // Nothing here checks types, so there is nothing for Stryker to rewrite.
  tsconfigFile: "none",
  disableTypeChecks: false,
  // The plugin keeps its own limits, in CPU time, so that a busy machine cannot kill a mutant.
  timeoutMS: 2 ** 30,
  dryRunTimeoutMinutes: 600,
  warnings: { slow: false },
  reporters: ["progress", "clear-text", "html", "json"],
  clearTextReporter: { reportTests: false, reportMutants: false },
  thresholds: { high: 95, low: 90, break: 90 },
};
