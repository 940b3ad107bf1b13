import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { dropMessages, importQueue, inspectQueue, openQueue, reviveMessages } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { browseCopy, bySource, exported, HOUR_MS, importText, mixedQueue, peek } from "./support/on-call.js";
import { failure, fixtureMachine, simulatedQueue, texts } from "./support/queues.js";
import { harmsTo, pathsOf } from "./support/small-queue.js";
import { contentsOf, DIRECTORY, KILL } from "./support/stocked-queue.js";

const LINES = `{"body":"a"}\n{"body":"${"b".repeat(3000)}","delayMs":${HOUR_MS}}\n{"body":"c","headers":{"k":"v"}}\n`;
const drop = (machine, ids) => dropMessages(DIRECTORY, ids, { disk: machine.spawn() });
const revive = (machine, ids) => reviveMessages(DIRECTORY, ids, { disk: machine.spawn() });
const summary = (found) =>
  bySource((from) => found[from].map(({ body }) => `${body}`.replace(/(.)\1{9,}/, "$1")).join(""));
const stateOf = async (machine) => summary(await browseCopy(machine));
const range = (from, to) => Array.from({ length: to - from + 1 }, (_, at) => `<${from + at}>.`).join("");

const BEFORE = { ready: range(4, 19) + range(21, 29), delayed: "<3>.<20>.", dead: "<1>.<2>." };
const CHANGES = [
  ["import", (machine) => importText(machine, LINES), { ready: `${BEFORE.ready}ac`, delayed: "<3>.<20>.b" }],
  [
    "drop",
    (machine) => drop(machine, [1, 3, 4, 12, 20, 29]),
    { ready: range(5, 11) + range(13, 19) + range(21, 28), delayed: "", dead: "<2>." },
  ],
  ["revive", (machine) => revive(machine), { ready: `<1>.<2>.${BEFORE.ready}`, dead: "" }],
];

describe.each(["close", "kill"])("after a %s", (stop) => {
  describe.each(CHANGES)("%s", (_, change, changed) => {
    const after = { ...BEFORE, ...changed };

    test("leaves all or none at a crash in any operation, and can then be followed by another change", async () => {
      const machine = await mixedQueue(stop);
      const images = [];
      machine.watch(({ kind }) => {
        // A crash in one of these leaves what a crash in the next operation does.
        if (["list", "size", "read", "close"].includes(kind)) return;
        for (const by of ["kill", "power"]) images.push(machine.image({ by, seed: images.length }));
      });
      await change(machine);
      machine.watch(undefined);
      expect(machine.handles()).toEqual([]);
      expect(await stateOf(machine.image({ by: "power", seed: 0 }))).toEqual(after);
      for (const image of images) {
        const found = await stateOf(image);
        expect([BEFORE, after]).toContainEqual(found);
        await drop(image, 5);
        expect(pathsOf(image, "incoming")).toEqual([]);
        expect(await stateOf(image)).toEqual({ ...found, ready: found.ready.replace("<5>.", "") });
      }
    });

    test("leaves all or none on a disk that fills or fails, and a full disk still opens", async () => {
      const original = await mixedQueue(stop);
      const rooms = [0, 100, 1000, 3200, 4000, 8000, 20_000].map((roomBytes) => ({ kind: "full", roomBytes }));
      const counted = original.image(KILL);
      await change(counted);
      for (const fault of [...rooms, ...counted.log.map((_, after) => ({ kind: "failedCall", after }))]) {
        const machine = original.image(KILL);
        machine.arm(fault);
        const error = await change(machine).then(
          () => undefined,
          (thrown) => thrown,
        );
        if (fault.kind !== "full") machine.heal();
        if (error !== undefined) expect(error).toEqual(failure(fault.kind === "full" ? "FULL" : "IO"));
        const isUndone = error?.code === "FULL" || /Nothing was/.test(error?.message);
        const allowed = error === undefined ? [after] : isUndone ? [BEFORE] : [BEFORE, after];
        await (await openQueue(DIRECTORY, { disk: machine.image(KILL).spawn(), segmentBytes: 1024 })).close();
        expect(allowed).toContainEqual(await summary(await bySource((from) => peek(machine, from))));
        if (isUndone) expect([...pathsOf(machine, "incoming"), ...pathsOf(machine, "packed")]).toEqual([]);
      }
    });

    test("does not hide from the next open how the last process ended", async () => {
      const machine = await mixedQueue(stop);
      await change(machine);
      expect(await inspectQueue(DIRECTORY, machine.spawn())).toMatchObject({ healthy: true });
      const { recovery } = await openQueue(DIRECTORY, { disk: machine.spawn() });
      expect(recovery.wasClosed).toBe(stop === "close");
    });
  });

  test("what is published after an import comes after it, also after another open", async () => {
    const machine = await mixedQueue(stop);
    await importText(machine, LINES);
    const queue = await openQueue(DIRECTORY, { disk: machine.spawn() });
    await queue.publish("d");
    await queue.close();
    expect((await stateOf(machine)).ready).toBe(`${BEFORE.ready}acd`);
  });
});

test.each(CHANGES)("%s is refused while the queue is in use, and where there is none", async (_, change) => {
  await expect(change((await simulatedQueue()).machine)).rejects.toEqual(failure("LOCKED"));
  const empty = new SimulatedMachine();
  await expect(change(empty)).rejects.toEqual(failure("NOT_A_QUEUE"));
  expect(empty.log.map(({ kind }) => kind)).toEqual(["list"]);
});

test("a drop and a revive need no free disk", async () => {
  const machine = await mixedQueue("kill");
  machine.arm({ kind: "full" });
  expect([await drop(machine, 12), await revive(machine)]).toEqual([1, 2]);
});

test("an id that is not there is named, and nothing changes", async () => {
  const machine = await mixedQueue("kill");
  const before = contentsOf(machine);
  await expect(drop(machine, [5, 0, 30, -1])).rejects.toEqual(failure("UNKNOWN_DELIVERY", "id 0, 30, -1."));
  await expect(revive(machine, [1, 3])).rejects.toEqual(failure("UNKNOWN_DELIVERY", "no dead message with id 3."));
  expect(contentsOf(machine)).toEqual(before);
});

test("a revived message has no attempts, and a damaged one can be dropped", async () => {
  const machine = await mixedQueue("close");
  harmsTo(machine).body(12);
  expect([await revive(machine, [2, 2]), await drop(machine, 12)]).toEqual([1, 1]);
  const { ready, dead } = await browseCopy(machine);
  expect([ready[0], ...dead]).toMatchObject([{ id: 2, attempts: 0, headers: { tenant: "a" } }, { id: 1 }]);
});

test.each(["closed", "killed"])("a %s queue of format 1 takes a drop and an import", async (stop) => {
  const machine = await fixtureMachine(stop);
  const bodies = (await peek(machine)).map(({ id, body }) => ({ id, body }));
  await drop(machine, bodies.splice(7, 1)[0].id);
  await importText(machine, '{"body":"new"}');
  expect((await browseCopy(machine)).ready).toMatchObject([...bodies, { body: Buffer.from("new") }]);
});

test("any bytes, headers, due times and deadlines survive export and import, however the input is cut", async () => {
  const text = fc.string({ unit: "binary" });
  const ms = fc.option(fc.integer({ min: HOUR_MS, max: 1e12 }), { nil: undefined });
  const options = fc.record({ headers: fc.dictionary(text, text), delayMs: ms, ttlMs: ms });
  const messages = fc.array(fc.tuple(fc.oneof(text, fc.uint8Array()), options));
  const property = fc.asyncProperty(messages, fc.integer({ min: 1, max: 99 }), async (published, step) => {
    const { queue, machine } = await simulatedQueue();
    for (const message of published) await queue.publish(...message);
    const bytes = Buffer.from((await exported(machine, "ready")) + (await exported(machine, "delayed")));
    const chunks = Array.from({ length: bytes.length / step + 1 }, (_, at) =>
      bytes.subarray(at * step, (at + 1) * step),
    );
    const copy = new SimulatedMachine();
    await importQueue(DIRECTORY, chunks, { create: true, disk: copy.spawn() });
    const withoutIds = (found) => bySource((from) => found[from].map(({ id, ...rest }) => rest));
    expect(await withoutIds(await browseCopy(copy))).toEqual(await withoutIds(await browseCopy(machine)));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a body that is exported in pieces survives, and an import may fill several files", async () => {
  const { queue, machine } = await simulatedQueue();
  const body = Buffer.alloc(17 * 2 ** 20, "seven b");
  await queue.publishBatch(["first", body, "x".repeat(300_000), "last"]);
  const copy = new SimulatedMachine();
  await importText(copy, await exported(machine), { create: true });
  const found = await peek(copy);
  expect([found.length, found[1].body.equals(body), `${found[3].body}`]).toEqual([4, true, "last"]);
  expect(copy.files().filter(({ path }) => path.endsWith(".packed"))).toHaveLength(2);
});

test("a BOM, CRLF, blank lines and a missing last line feed change nothing", async () => {
  const machine = new SimulatedMachine();
  const text = '\ufeff{"body":"a"}\r\n\r\n  \n\ufeff{"bodyBase64":"Yg=="}\r\n{"body":"c","expiresAt":0}\n{"body":""}';
  expect(await importText(machine, text, { create: true })).toMatchObject({ imported: 4, firstId: 0, expired: 1 });
  expect(texts(await peek(machine))).toEqual(["a", "b", ""]);
});

test.each([
  ['{"body":"cut', "not JSON"],
  ["\x1b[2J", "not JSON", "\\u001b"],
  ['"text"', "must be an object"],
  ["{}", "body must be a string"],
  ['{"body":{"a":1}}', "body must be a string"],
  ['{"Body":"a"}', "one of body", "Body"],
  ['{"body":"\\ud800"}', "surrogate"],
  ['{"bodyBase64":"a b"}', "must be base64"],
  ['{"body":"","bodyBase64":""}', "both body and bodyBase64"],
  ['{"body":"","dueAt":1,"delayMs":1}', "both dueAt and delayMs"],
  ['{"body":"","dueAt":"tomorrow"}', "dueAt, in epoch milliseconds"],
  ['{"body":"","headers":{"a":1}}', "must be a string"],
  [Buffer.from('{"body":"é"}', "latin1"), "not UTF-8"],
])("the line %j is named, and nothing is imported", async (line, ...phrases) => {
  const machine = await mixedQueue("kill");
  const before = contentsOf(machine);
  const importing = importQueue(DIRECTORY, [LINES, "\n", line, `\n${LINES}`], { disk: machine.spawn() });
  await expect(importing).rejects.toEqual(failure("BAD_ARGUMENT", "Line 5:", ...phrases, "Nothing was imported"));
  expect(contentsOf(machine)).toEqual(before);
});

test("an endless line is refused", async () => {
  const chunk = Buffer.alloc(2 ** 20, "x");
  const endless = { [Symbol.iterator]: () => ({ next: () => ({ value: chunk }) }) };
  const importing = importQueue(DIRECTORY, endless, { disk: (await mixedQueue("close")).spawn() });
  await expect(importing).rejects.toEqual(failure("TOO_LARGE", "Line 1:", "limit"));
});
