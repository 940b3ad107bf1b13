import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["properties/tests/**/*.test.ts"],
    // Generous on purpose: no test is about speed, so a slow machine must not fail one.
    testTimeout: 600_000,
    hookTimeout: 600_000,
    isolate: false,
    maxWorkers: "100%",
  },
});
