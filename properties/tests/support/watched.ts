// Runs before each test file, so that a loop which never yields fails the run and names its trace.
import { writeSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { beforeEach, expect } from "vitest";
import { nowRunning, startWatchdog } from "../../drivers/watchdog.js";
import { describeFinding, saveFindingNow } from "../../search/campaign/report.js";

export const FOUND = fileURLToPath(new URL("../../../traces/found", import.meta.url));

beforeEach(() => nowRunning(undefined));

startWatchdog(({ trace, failure }) => {
  const { testPath, currentTestName } = expect.getState();
  const what = trace ? describeFinding({ trace, failure }, saveFindingNow({ trace, failure }, FOUND)) : failure.actual;
  writeSync(2, `\nFAIL ${testPath} > ${currentTestName} hangs.\n${what}\n`);
});
