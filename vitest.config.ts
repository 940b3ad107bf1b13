import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["properties/tests/**/*.test.ts"],
    setupFiles: ["properties/tests/support/watched.ts"],
    // Generous on purpose: no test is about speed, so a slow machine must not fail one.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    isolate: false,
    maxWorkers: "100%",
  },
});
