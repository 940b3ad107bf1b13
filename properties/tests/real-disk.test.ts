import { mkdtempSync, readdirSync, readlinkSync, rmSync, statSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { loadAddon } from "../../impl/files/lock-addon.js";
import { realDisk } from "../../impl/files/real-disk.js";
import { writesThrough } from "./support/real-syncs.js";

const root = await realpath(mkdtempSync(join(tmpdir(), "varq-real-disk-")));
afterAll(() => rmSync(root, { recursive: true }));

function descriptorsOf(path) {
  const isOurs = (fd) =>
    statSync(`/proc/self/fd/${fd}`, { throwIfNoEntry: false }) && readlinkSync(`/proc/self/fd/${fd}`) === path;
  return readdirSync("/proc/self/fd").filter(isOurs);
}

// A sync that works leaves no sign. But Linux refuses to sync /dev/null and /proc, and a refusal
// proves that the call reached the kernel, for that very file, and that its answer was waited for.
describe.runIf(process.platform === "linux")("the real disk asks the kernel", () => {
  const refused = { code: "EINVAL", syscall: expect.stringMatching(/^f(data)?sync$/) };

  test("to sync a file", async () => {
    const file = await realDisk.open("/dev/null", { mode: "update" });
    await expect(file.sync()).rejects.toMatchObject(refused);
    await file.close();
  });

  test("to sync a directory", async () => {
    await expect(realDisk.syncDirectory("/proc")).rejects.toMatchObject(refused);
  });

  test.each(["create", "update"])("to write through a file opened to %s, and only if told to", async (mode) => {
    for (const writeThrough of [true, false]) {
      const path = join(root, "log");
      await (await realDisk.open(path, { mode: "create" })).close();
      const file = await realDisk.open(path, { mode, writeThrough });
      expect(writesThrough(descriptorsOf(path)[0])).toBe(writeThrough);
      await file.close();
    }
  });

  test("to sync after each write, on a platform whose O_DSYNC does not reach the medium", async () => {
    const setPlatform = (value) => Object.defineProperty(process, "platform", { value });
    setPlatform("darwin");
    const other = await import("../../impl/files/real-disk.js?darwin").finally(() => setPlatform("linux"));
    const file = await other.realDisk.open("/dev/null", { mode: "update", writeThrough: true });
    await expect(file.write([Buffer.of(1)], 0)).rejects.toMatchObject(refused);
    await file.close();
    const log = await other.realDisk.open(join(root, "darwin"), { mode: "create", writeThrough: true });
    expect(await log.write([Buffer.of(1)], 0)).toBe(1);
    await log.close();
  });

  test.each([{}, { writeThrough: true }])("for no sync of its own after a write, when opened with %j", async (how) => {
    const file = await realDisk.open("/dev/null", { mode: "update", ...how });
    expect(await file.write([Buffer.of(1)], 0)).toBe(1);
    await file.close();
  });
});

test.skipIf(process.platform === "win32")("files and directories are private, whatever the umask", async () => {
  const umask = process.umask(0);
  try {
    await realDisk.makeDirectory(join(root, "a/b"));
    await (await realDisk.open(join(root, "a/b/file"), { mode: "create" })).close();
    await (await realDisk.lock(join(root, "a/b/lock"))).release();
  } finally {
    process.umask(umask);
  }
  const modes = ["a", "a/b", "a/b/file", "a/b/lock"].map((name) => statSync(join(root, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o600, 0o600]);
});

test.runIf(process.platform === "linux")("a refused lock and a directory's sync leave no descriptor open", async () => {
  const path = join(root, "lock");
  const lock = await realDisk.lock(path);
  expect(await realDisk.lock(path)).toBeUndefined();
  await lock.release();
  await realDisk.syncDirectory(root);
  expect([...descriptorsOf(path), ...descriptorsOf(root)]).toEqual([]);
});

describe("a lock that is refused at first", () => {
  function refuse() {
    throw Object.assign(new Error("held"), { code: "EAGAIN" });
  }

  function spyOnTries() {
    const tryLock = vi.spyOn(loadAddon(), "tryLock");
    onTestFinished(() => tryLock.mockRestore());
    return tryLock;
  }

  test("is tried again, since an inspection holds it for a moment", async () => {
    spyOnTries().mockImplementationOnce(refuse).mockImplementationOnce(refuse).mockImplementationOnce(refuse);
    const lock = await realDisk.lock(join(root, "brief lock"));
    expect(lock).toBeDefined();
    await lock.release();
  });

  test("is taken on the file that has the name by then", async () => {
    const path = join(root, "replaced lock");
    spyOnTries().mockImplementationOnce(() => {
      rmSync(path);
      refuse();
    });
    const lock = await realDisk.lock(path);
    expect(await realDisk.lock(path)).toBeUndefined();
    await lock.release();
  });
});
