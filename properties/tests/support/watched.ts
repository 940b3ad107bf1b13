// Runs before each test file, so that a loop which never yields fails the run and names its trace.
import { writeSync } from "node:fs";
import { beforeEach, expect } from "vitest";
import { nowRunning, startWatchdog } from "../../drivers/watchdog.js";
import { describeFinding, saveFindingNow } from "../../search/campaign/report.js";
import { FOUND } from "./saved-traces.js";

// Each failed disk operation makes an error, and vitest would record 100 frames of it.
Error.stackTraceLimit = 10;

beforeEach(() => nowRunning(undefined));

startWatchdog(({ trace, failure }) => {
  const { testPath, currentTestName } = expect.getState();
  const what = trace ? describeFinding({ trace, failure }, saveFindingNow({ trace, failure }, FOUND)) : failure.actual;
  writeSync(2, `\nFAIL ${testPath} > ${currentTestName} hangs.\n${what}\n`);
});
