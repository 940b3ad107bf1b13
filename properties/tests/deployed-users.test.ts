// Root at work in a queue that a service owns, and the other view of it that a read-only mount gives.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { inspectQueue, openQueue, repairQueue } from "../../impl/index.js";
import { TRANSIENT } from "./support/economy.js";
import { failure, fixtureCopy, realQueue, temporaryDirectory } from "./support/queues.js";

const SERVICE = 65534;
const isRoot = process.platform === "linux" && process.geteuid() === 0;

/** Gives false where even root may not mount, as in most containers. */
function mount(...args) {
  try {
    execFileSync("mount", args, { stdio: "ignore" });
  } catch {
    return false;
  }
  onTestFinished(() => void execFileSync("umount", ["--lazy", args.at(-1)]));
  return true;
}

describe.runIf(isRoot)("as root", () => {
  async function use(directory) {
    const queue = await openQueue(directory, { memoryLimit: 0, pageEntries: 2, segmentBytes: 1024 });
    onTestFinished(() => queue.close());
    for (const options of [{}, TRANSIENT]) await queue.publishBatch(Array(9).fill("x".repeat(300)), options);
    await queue.flush();
  }

  test.each([
    ["an open", use, /^$/, SERVICE],
    ["an open of an empty directory", use, /./, SERVICE],
    ["an open of a copy with no lock, in root's directory", use, /^varq/, 0],
    ["a repair", repairQueue, /journal$/, SERVICE],
    ["a repair of a copy with no lock, in root's directory", repairQueue, /^varq|journal$/, 0],
  ])("%s leaves every file to the service", async (_, work, missing, directoryOwner) => {
    const { directory } = await fixtureCopy("killed");
    for (const name of fs.readdirSync(directory)) {
      if (missing.test(name)) fs.rmSync(join(directory, name));
      else fs.chownSync(join(directory, name), SERVICE, SERVICE);
    }
    fs.chownSync(directory, directoryOwner, directoryOwner);
    await work(directory);
    const owners = fs.readdirSync(directory, { recursive: true }).map((name) => fs.statSync(join(directory, name)));
    expect(new Set(owners.map(({ uid, gid }) => `${uid}:${gid}`))).toEqual(new Set([`${SERVICE}:${SERVICE}`]));
  });

  test("a read-only mount shows that a queue is in use, and is named if one is to be made there", async ({ skip }) => {
    const [{ directory }, view] = [await realQueue(), await temporaryDirectory()];
    if (!mount("--bind", "--read-only", directory, view)) skip();
    expect(await inspectQueue(view)).toMatchObject({ healthy: true, inUse: true });
    await expect(openQueue(join(view, "a/b"))).rejects.toEqual(failure("IO", "EROFS"));
  });

  test("a file system with no room for a directory is full", async ({ skip }) => {
    const directory = await temporaryDirectory();
    if (!mount("-t", "tmpfs", "-o", "nr_inodes=1", "tmpfs", directory)) skip();
    await expect(openQueue(join(directory, "a/b"))).rejects.toEqual(failure("FULL", "ENOSPC"));
  });
});
