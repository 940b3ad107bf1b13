import { defineConfig } from "vitest/config";
import usual from "../../../vitest.config.js";

// These need a browser or the npm registry, so `npm test` leaves them out. Two that pack at once would share dist/.
export default defineConfig({
  test: {
    ...usual.test,
    fileParallelism: false,
    maxConcurrency: 2,
    include: ["properties/tests/acceptance/*.accept.ts"],
  },
});
