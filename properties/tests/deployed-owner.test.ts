// What is done to a queue's files on a real file system while it is open.
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openQueue, realDisk } from "../../impl/index.js";
import { idsOf, TRANSIENT } from "./support/economy.js";
import { failure, fingerprint, temporaryDirectory, texts, textsIn } from "./support/queues.js";

const FIRST = Array.from({ length: 12 }, (_, nth) => `first ${nth}`.padEnd(300));

/** The queue is reached by `link`, which leads to `parent`. With no timers it changes nothing by itself. */
async function deployed(after = () => () => {}) {
  const root = await temporaryDirectory();
  const [parent, other, link] = ["parent", "other", "link"].map((name) => join(root, name));
  await using neighbour = await openQueue(join(other, "queue"));
  await neighbour.publish("the neighbour's");
  fs.mkdirSync(parent);
  fs.symlinkSync(parent, link);
  let nowMs = 0;
  const disk = { ...realDisk, after, now: () => (nowMs += 1000) };
  const [directory, onError] = [join(link, "queue"), vi.fn()];
  const queue = await openQueue(directory, { disk, onError, segmentBytes: 2048, pageEntries: 2, memoryLimit: 0 });
  onTestFinished(() => queue.close().catch(() => {}));
  await queue.publishBatch(FIRST.slice(0, -1));
  await queue.publish(FIRST.at(-1));
  await queue.flush();
  const pathsOf = (ending) => {
    const names = fs.readdirSync(directory).filter((name) => name.endsWith(ending));
    return names.sort(new Intl.Collator("en", { numeric: true }).compare).map((name) => join(directory, name));
  };
  return { root, parent, other, link, directory, queue, onError, pathsOf };
}

const remove = (path) => fs.rmSync(path, { recursive: true });
const move = (path, root) => fs.renameSync(path, join(root, "moved"));
const empty = (path) => fs.truncateSync(path);
const isFile = (path, other) => fs.statSync(path, { throwIfNoEntry: false })?.ino === fs.statSync(other).ino;
function replace(path, root) {
  move(path, root);
  fs.cpSync(join(root, "moved"), path, { recursive: true });
}

describe.skipIf(process.platform === "win32")("an open queue", () => {
  const GONE = [
    [remove, "deleted or moved"],
    [move, "deleted or moved"],
  ];
  const SWAPPED = [...GONE, [replace, "replaced"]];
  const CUT = [...SWAPPED, [empty, "cut short"]];
  test.each(
    [
      ["its directory", ({ directory }) => directory, SWAPPED],
      ["its lock", ({ pathsOf }) => pathsOf(".lock")[0], SWAPPED],
      ["its journal", ({ pathsOf }) => pathsOf(".journal")[0], CUT],
      ["its newest log", ({ pathsOf }) => pathsOf(".log").at(-1), CUT],
      ["its oldest log", ({ pathsOf }) => pathsOf(".log")[0], GONE],
    ].flatMap(([what, pick, acts]) => acts.map(([act, cause]) => [act.name, what, pick, act, cause])),
  )("stops confirming, and says why, if you %s %s", async (_, __, pick, act, cause) => {
    const { queue, root, onError, ...rest } = await deployed();
    const path = pick(rest);
    act(path, root);
    const refusal = failure("IO", path, cause);
    await expect(queue.publish("a")).rejects.toEqual(refusal);
    await expect(queue.publish("b")).rejects.toEqual(refusal);
    await expect(queue.close()).rejects.toEqual(refusal);
    expect(onError).toHaveBeenCalledExactlyOnceWith(refusal);
  });

  test.each([
    ["it is closed", (queue) => queue.close()],
    ["the next log begins", (queue) => queue.publish(Buffer.alloc(2000))],
  ])("notices that its newest log was emptied, though it writes no more there before %s", async (_, call) => {
    const { queue, pathsOf } = await deployed();
    const path = pathsOf(".log").at(-1);
    empty(path);
    await expect(call(queue)).rejects.toEqual(failure("IO", path, "cut short", "varq repair"));
  });

  test.each([
    [empty, "cut short"],
    [replace, "replaced"],
  ])("notices what was done to its newest log as it fell idle: %o", async (act, cause) => {
    const timers = new Set();
    const { queue, root, pathsOf, onError } = await deployed((_, ring) => {
      timers.add(ring);
      return () => timers.delete(ring);
    });
    const path = pathsOf(".log").at(-1);
    const isOpen = () => fs.readdirSync("/dev/fd").some((fd) => isFile(`/dev/fd/${fd}`, path));
    if (act === empty) act(path, root);
    while (isOpen() && onError.mock.calls.length === 0) {
      for (const ring of [...timers]) if (timers.delete(ring)) ring();
      await new Promise((resolve) => setTimeout(resolve, 1));
    }
    if (act === replace) act(path, root);
    await expect(queue.publish("a")).rejects.toEqual(failure("IO", path, cause));
  });

  test("notices a log that is emptied just as a write makes it longer", async () => {
    const directory = await temporaryDirectory();
    let cut = "";
    const open = async (path, options) => {
      const file = await realDisk.open(path, options);
      const write = file.write.bind(file);
      file.write = (...args) => {
        if (path === cut) empty(path);
        return write(...args);
      };
      return file;
    };
    const queue = await openQueue(directory, { disk: { ...realDisk, open } });
    onTestFinished(() => queue.close().catch(() => {}));
    for (let left = 3; left > 0; left--) await queue.publish(Buffer.alloc(100_000));
    cut = join(
      directory,
      fs.readdirSync(directory).find((name) => name.endsWith(".log")),
    );
    await expect(queue.publish(Buffer.alloc(100_000))).rejects.toEqual(failure("IO", cut, "cut short"));
  });

  test.each([
    [".packed", 0],
    [".log", 0],
    [".log", 0.5],
    [".log", 0.95],
  ])("soon stops confirming if you delete a %s file among many, %f along", async (ending, share) => {
    const { queue, pathsOf } = await deployed();
    await queue.publishBatch(FIRST);
    queue.ack(idsOf(await queue.fetchBatch(Infinity)).filter((id) => id % 6 > 0));
    await queue.flush();
    await queue.publishBatch(Array(100).fill(Buffer.alloc(2000)));
    const path = pathsOf(ending)[Math.floor(100 * share)];
    remove(path);
    const publishOn = async () => {
      for (let left = 100; left > 0; left--) await queue.publish("a");
    };
    await expect(publishOn()).rejects.toEqual(failure("IO", path, "deleted or moved"));
  });

  test.each([
    ["deletes its reserve", ".reserve", remove],
    ["deletes its indexes", ".index", remove],
    ["empties its indexes", ".index", empty],
    ["touches its files", "", (path) => fs.utimesSync(path, 1, 1)],
    ["changes their mode", "", (path) => fs.chmodSync(path, 0o640)],
  ])("goes on, and loses nothing, if someone %s", async (_, ending, act) => {
    const { queue, directory, pathsOf } = await deployed();
    expect(pathsOf(ending)).not.toEqual([]);
    for (const path of pathsOf(ending)) act(path);
    await queue.publishBatch(FIRST);
    expect(texts(await queue.fetchBatch(Infinity))).toEqual([...FIRST, ...FIRST]);
    await queue.close();
    expect(await textsIn(directory)).toEqual([...FIRST, ...FIRST]);
  });

  test.each([
    ["link", ({ link, other }) => [fs.rmSync(link), fs.symlinkSync(other, link)]],
    ["parent", ({ parent, other, root }) => [move(parent, root), fs.renameSync(other, parent)]],
  ])("never touches the queue that its %s is swapped for", async (_, swap) => {
    const { queue, directory, ...paths } = await deployed();
    const held = idsOf(await queue.fetchBatch(8));
    swap(paths);
    const before = await fingerprint(directory);
    queue.ack(held);
    const calls = [queue.publishBatch(FIRST, TRANSIENT), queue.publishBatch(FIRST), queue.purge(), queue.close()];
    const [, ...lasting] = await Promise.allSettled(calls);
    expect(lasting.map(({ reason }) => reason)).toEqual(Array(3).fill(failure("IO", "was replaced")));
    expect(await fingerprint(directory)).toEqual(before);
  });

  test("gives way to a second owner that got in by deleting the lock, and neither loses a message", async () => {
    const { queue, directory, pathsOf } = await deployed();
    remove(pathsOf(".lock")[0]);
    const second = await openQueue(directory);
    await second.publish("second");
    await expect(queue.publish("late")).rejects.toEqual(failure("IO", ".lock was replaced"));
    await queue.close().catch(() => {});
    await second.close();
    expect(await textsIn(directory)).toEqual([...FIRST, "second"]);
  });
});
