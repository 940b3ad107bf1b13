import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { openQueue, PENDING_LIMIT_BYTES, QueueError } from "../../impl/index.js";
import { failure, fingerprint, realQueue, simulatedQueue, temporaryDirectory, texts } from "./support/queues.js";

describe("openQueue", () => {
  test.each([
    [null, "options must be an object, but is null"],
    [{ memorylimit: 1 }, "one of memoryLimit", "'memorylimit'"],
    [{ memoryLimit: -1 }, "memoryLimit must be a whole number of at least 0, but is -1"],
    [{ memoryLimit: "64" }, "memoryLimit", "'64'"],
    [{ memoryLimit: Number.NaN }, "memoryLimit", "NaN"],
    [{ readAheadBytes: 1.5 }, "readAheadBytes", "1.5"],
    [{ pageEntries: 0 }, "pageEntries must be a whole number from 1 to 1048576"],
    [{ segmentBytes: 1023 }, "segmentBytes", "from 1024"],
    [{ segmentBytes: 2 ** 30 + 1 }, "segmentBytes", "to 1073741824"],
    [{ maxMessageBytes: Infinity }, "maxMessageBytes", "to 1073741824"],
    [{ segmentBytes: 1024, diskLimit: 4095 }, "at least 4 segments", "Raise it to 4096"],
    [{ onError: "log" }, "onError must be a function"],
    [{ disk: {} }, "disk.open must be a function"],
  ])("refuses the options %j before it creates anything", async (options, ...phrases) => {
    const parent = await temporaryDirectory();
    const before = await fingerprint(parent);
    await expect(openQueue(join(parent, "queue"), options)).rejects.toEqual(failure("BAD_ARGUMENT", ...phrases));
    expect(await fingerprint(parent)).toEqual(before);
  });

  test.each([undefined, "", 7, "a\0b"])("refuses the directory %j", async (directory) => {
    await expect(openQueue(directory)).rejects.toEqual(failure("BAD_ARGUMENT", "The directory must be a path"));
  });

  test("leaves someone else's directory or file untouched", async () => {
    const directory = await temporaryDirectory();
    const file = join(directory, "notes.txt");
    await writeFile(file, "mine");
    const before = await fingerprint(directory);
    await expect(openQueue(directory)).rejects.toEqual(failure("NOT_A_QUEUE", directory, '"notes.txt"'));
    await expect(openQueue(file)).rejects.toEqual(failure("NOT_A_QUEUE", file, "not a directory"));
    await expect(openQueue(join(file, "queue"))).rejects.toEqual(failure("NOT_A_QUEUE", "not a directory"));
    expect(await fingerprint(directory)).toEqual(before);
  });

  test("takes lost+found and .DS_Store for an empty directory, and keeps them", async () => {
    const directory = await temporaryDirectory();
    await mkdir(join(directory, "lost+found"));
    await writeFile(join(directory, ".DS_Store"), "icons");
    const [, ...before] = await fingerprint(directory);
    await (await openQueue(directory)).close();
    expect(await fingerprint(directory)).toEqual(expect.arrayContaining(before));
  });

  test("says who holds a locked queue, in an error of its own class", async () => {
    const { directory } = await realQueue();
    const error = await openQueue(directory).catch((error) => error);
    expect(error).toBeInstanceOf(QueueError);
    expect(error).toEqual(failure("LOCKED", directory, "Close it first"));
  });
});

const detached = new Uint8Array(8);
structuredClone(detached.buffer, { transfer: [detached.buffer] });
const shrunk = new Uint8Array(Reflect.construct(ArrayBuffer, [8, { maxByteLength: 8 }]), 0, 8);
Object(shrunk.buffer).resize(4);

const REJECTING = [
  ["publish", [7], "A body must be a Uint8Array or a string, but is 7"],
  ["publish", [new Uint16Array(1)], "A body"],
  ["publish", ["a", { persistent: 0 }], "persistent must be true or false"],
  ["publish", ["a", { durable: true }], "one of persistent", "'durable'"],
  ["publishBatch", ["ab"], "bodies must be an array"],
  ["publishBatch", [["a", null]], "A body", "null"],
  ["publish", [detached], "detached"],
  ["publishBatch", [["a", detached], { headers: { k: "v" } }], "detached"],
  ["publishBatch", [["a", shrunk], { persistent: false }], "shrunk"],
  ["fetchBatch", [0], "max must be a whole number of at least 1"],
  ["fetchBatch", [1, { maxBytes: -1 }], "maxBytes"],
  ["fetchBatch", [1, { waitMs: Number.NaN }], "waitMs must be 0 or more"],
  ["fetchBatch", [1, { signal: {} }], "signal must be an AbortSignal"],
  ["fetchBatch", [1, { timeout: 1 }], "one of maxBytes, waitMs, signal"],
  ["requeue", ["0"], "An id must be the `id` of a delivery"],
  ["setMemoryLimit", [-1], "The memory limit"],
];
const THROWING = [
  ["ack", [{ id: 0 }], "An id", "{ id: 0 }"],
  ["consume", [{ signal: true }], "signal"],
  ["writable", [{ persistent: "no" }], "persistent"],
];

describe("a bad argument changes nothing", () => {
  test.each(REJECTING)("%s rejects %j", async (method, args, ...phrases) => {
    const { queue } = await simulatedQueue();
    await queue.publish("kept");
    await expect(queue[method](...args)).rejects.toEqual(failure("BAD_ARGUMENT", ...phrases));
    expect(texts(await queue.fetchBatch(9))).toEqual(["kept"]);
  });

  test("a detached body is refused also by code that was optimised for resizable buffers", async () => {
    const { queue } = await simulatedQueue({ maxMessageBytes: 1 });
    const resizable = new Uint8Array(Reflect.construct(ArrayBuffer, [1, { maxByteLength: 1 }]), 0, 1);
    const many = Array(10_000)
      .fill([resizable, new Uint8Array(1), Buffer.alloc(0)])
      .flat();
    for (let round = 0; round < 30; round++)
      await expect(queue.publishBatch([...many, detached])).rejects.toEqual(failure("BAD_ARGUMENT", "detached"));
  });

  test.each(THROWING)("%s throws on %j", async (method, args, ...phrases) => {
    const { queue } = await simulatedQueue();
    expect(() => queue[method](...args)).toThrow(failure("BAD_ARGUMENT", ...phrases));
  });

  test.each(["ack", "requeue"])("%s takes all of its ids or none", async (method) => {
    const { queue } = await simulatedQueue();
    const [a, b, ready] = await queue.publishBatch(["a", "b", "c"]);
    await queue.fetchBatch(2);
    const call = async (ids) => queue[method](ids);
    for (const wrong of [ready, 99, -1, a]) {
      await expect(call([a, b, wrong])).rejects.toEqual(failure("UNKNOWN_DELIVERY", `${wrong}`));
      expect(queue.stats()).toMatchObject({ ready: 1, unacked: 2 });
    }
    await call([]);
    await call([b, a]);
    expect(queue.stats()).toMatchObject({ ready: method === "ack" ? 1 : 3, unacked: 0 });
    await expect(call(a)).rejects.toEqual(failure("UNKNOWN_DELIVERY"));
  });
});

describe("limits", () => {
  test.each([0, 5])("maxMessageBytes %i counts bytes, and refuses a batch as a whole", async (maxMessageBytes) => {
    const { queue } = await simulatedQueue({ maxMessageBytes });
    const fits = "x".repeat(maxMessageBytes);
    const tooLarge = failure("TOO_LARGE", `over the limit of ${maxMessageBytes}`, "raise maxMessageBytes");
    await expect(queue.publish(`é${fits.slice(1)}`)).rejects.toEqual(tooLarge);
    await expect(queue.publishBatch([fits, `${fits}x`], { persistent: false })).rejects.toEqual(tooLarge);
    await queue.publish(fits);
    expect(texts(await queue.fetchBatch(9))).toEqual([fits]);
  });

  test("a message published under a larger maxMessageBytes is still delivered", async () => {
    const { directory, queue } = await realQueue();
    await queue.publish("longer than 1");
    await queue.close();
    await using reopened = await openQueue(directory, { maxMessageBytes: 1 });
    expect(texts([await reopened.fetch()])).toEqual(["longer than 1"]);
  });

  test("bytes that wait to be written count against the cap, until they are written", async () => {
    const body = Buffer.alloc(2 ** 20);
    const { queue } = await realQueue({ maxMessageBytes: body.length });
    const tooMany = failure("FULL", "waiting to be written", "Await earlier publishes");
    const cap = Array(PENDING_LIMIT_BYTES / body.length).fill(body);
    await expect(queue.publishBatch([...cap, body])).rejects.toEqual(tooMany);
    const waiting = queue.publishBatch([body, body]);
    await expect(queue.publishBatch(cap.slice(1))).rejects.toEqual(tooMany);
    await waiting;
    expect(queue.stats().ready).toBe(2);
    expect(queue.stats().pendingBytes).toBeLessThan(1024);
  });

  test("diskLimit refuses a publish, and takes it after acks", async () => {
    const { queue } = await simulatedQueue({ segmentBytes: 1024, diskLimit: 8192 });
    const batch = Array(6).fill("x".repeat(900));
    await queue.publishBatch(batch);
    await expect(queue.publishBatch(batch)).rejects.toEqual(failure("FULL", "diskLimit of 8192", "Ack messages"));
    queue.ack((await queue.fetchBatch(99)).map(({ id }) => id));
    expect(await queue.publishBatch(batch)).toHaveLength(6);
  });
});

describe("close", () => {
  test("finishes earlier calls, refuses later ones at once, and may be repeated", async () => {
    const { queue, open } = await simulatedQueue();
    const published = queue.publish("early");
    const closing = [queue.close(), queue.close()];
    const closed = failure("CLOSED", "openQueue");
    const calls = { publish: "a", publishBatch: [], fetch: 0, fetchBatch: 1, requeue: 0, setMemoryLimit: 0 };
    for (const [method, argument] of [...Object.entries(calls), ["purge"], ["flush"]]) {
      await expect(queue[method](argument)).rejects.toEqual(closed);
    }
    for (const [method] of THROWING) expect(() => queue[method]()).toThrow(closed);
    await closing[1];
    expect(await (await open()).fetch()).toMatchObject({ id: await published, redelivered: false });
    await Promise.all([...closing, queue.close()]);
  });

  test("comes at the end of an `await using` block", async () => {
    const { queue, open } = await simulatedQueue();
    {
      await using used = queue;
      await used.publish("a");
    }
    expect((await open()).stats().ready).toBe(1);
  });
});

describe("onError", () => {
  const faulty = () => {
    throw new Error("a bug in the listener");
  };

  test.each([
    ["returns", () => {}],
    ["throws", faulty],
    ["rejects", async () => faulty()],
  ])("hears of an ack that could not be written, and the next flush does too, when it %s", async (_, listener) => {
    const heard = [];
    const onError = (error) => heard.push(error) && listener();
    const { queue, machine, open } = await simulatedQueue({ onError });
    await queue.publish("a");
    queue.ack((await queue.fetch()).id);
    machine.arm({ kind: "failedSync" });
    const unhandled = vi.fn();
    process.once("unhandledRejection", unhandled);
    await machine.idle(100);
    await machine.idle();
    process.off("unhandledRejection", unhandled);
    expect(unhandled).not.toHaveBeenCalled();

    const failed = failure("IO", "EIO", "open it again");
    expect(heard).toEqual([failed]);
    expect(heard[0].cause.code).toBe("EIO");
    await expect(queue.flush()).rejects.toEqual(failed);
    await expect(queue.publish("b")).rejects.toEqual(failed);
    await expect(queue.close()).rejects.toEqual(failed);
    await (await open()).publish("unlocked all the same");
  });
});

test("create: false refuses a path with no queue, untouched", async () => {
  const { queue, machine } = await simulatedQueue();
  const open = (path) => openQueue(path, { create: false, disk: machine.spawn() });
  await queue.close();
  const before = machine.files();
  for (const path of ["/data/typo", "/data", before[0].path])
    await expect(open(path)).rejects.toEqual(failure("NOT_A_QUEUE"));
  expect([machine.files(), await machine.spawn().list("/data")]).toEqual([before, ["queue"]]);
  await expect(open("/data/queue")).resolves.toBeDefined();
});
