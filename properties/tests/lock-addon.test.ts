import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadTryLock } from "../../impl/files/lock-addon.js";
import { temporaryDirectory } from "./support/queues.js";

test("the lock excludes, and is excluded by, the one that earlier versions take", async () => {
  const path = join(await temporaryDirectory(), "lock");
  const locks = [loadTryLock(), createRequire(import.meta.url)("fs-native-extensions").tryLock];
  for (const [first, second] of [locks, locks.toReversed()]) {
    const [owner, rival] = [openSync(path, "a+"), openSync(path, "a+")];
    expect([first(owner), second(rival), second(rival, { shared: true })]).toEqual([true, false, false]);
    closeSync(owner);
    expect(second(rival)).toBe(true);
    closeSync(rival);
  }
});
