import { defineConfig } from "vitest/config";
import usual from "../../../vitest.config.js";

// These need a browser or the npm registry, so `npm test` leaves them out.
export default defineConfig({ test: { ...usual.test, include: ["properties/tests/acceptance/*.accept.ts"] } });
