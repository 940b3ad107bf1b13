import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";

test("a loop of promises that never yields is reported with its trace and its stack, and ends the process", () => {
  const script = `
    import { writeSync } from "node:fs";
    import { nowRunning, startWatchdog } from "${new URL("../drivers/watchdog.ts", import.meta.url)}";
    startWatchdog((hang) => writeSync(1, JSON.stringify(hang)), 0.3);
    nowRunning(() => ({ version: 1, steps: [{ op: "fetch" }] }));
    (async function spin() { for (await 0; ; ); })();`;
  const { stdout, signal } = spawnSync(process.execPath, ["--import", "tsx", "--input-type", "module", "-e", script]);
  expect(signal).toBe("SIGKILL");
  expect(JSON.parse(stdout)).toMatchObject({
    trace: { steps: [{ op: "fetch" }] },
    failure: { actual: expect.stringContaining("at spin") },
  });
});
