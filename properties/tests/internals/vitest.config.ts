import { defineConfig } from "vitest/config";
import base from "../../../vitest.config.js";

// These pin today's policy, format and data structures, so they stay out of `npm test`, which must outlive a refactor.
export default defineConfig({ test: { ...base.test, include: ["properties/tests/internals/*.internal.ts"] } });
