import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { realDisk } from "../../impl/files/real-disk.js";
import { SimulatedMachine } from "../disk/index.js";

const file = fc.constantFrom("a", "a", "b", "d/a", "d/e/a", "a/x");
const directory = fc.constantFrom(".", "d", "d/e", "missing");
const nth = fc.nat(3);
const offset = fc.oneof(fc.nat(1600), fc.constantFrom(0, 511, 512, 513, 1024));
const sizes = fc.array(offset, { minLength: 1, maxLength: 3 });
const call = (op, fields, weight = 1) => ({ weight, arbitrary: fc.record({ op: fc.constant(op), ...fields }) });
const calls = fc.array(
  fc.oneof(
    call("open", { file, mode: fc.constantFrom("create", "create", "update", "read"), writeThrough: fc.boolean() }, 5),
    call("write", { nth, sizes, offset, fill: fc.nat(255) }, 6),
    call("read", { nth, sizes, offset }, 4),
    call("truncate", { nth, offset }, 2),
    call("size", { nth }),
    call("sync", { nth }),
    call("close", { nth }),
    call("rename", { file, to: file }, 2),
    call("remove", { file }),
    call("makeDirectory", { directory }),
    call("list", { directory: fc.oneof(directory, file) }),
    call("syncDirectory", { directory }),
    call("lock", { file }),
    call("release", { nth }),
  ),
  { maxLength: 50, size: "max" },
);

/** Gives what each call gave, or the code that it failed with. */
async function outcomes(disk, root, steps) {
  const [files, locks, results] = [[], [], []];
  const pick = (items, { nth }) => items[nth % items.length];
  const take = (items, { nth }) => items.splice(nth % items.length, 1)[0];
  const actions = {
    open: async (step) => files.push(await disk.open(join(root, step.file), step)),
    write(step) {
      const bytes = (size) => Uint8Array.from({ length: size }, (_, at) => step.fill + at + size);
      // Whether writing nothing to a read-only file is an error depends on the kernel.
      return pick(files, step)?.write([...step.sizes.map(bytes), bytes(1)], step.offset);
    },
    async read(step) {
      const buffers = step.sizes.map((size) => Buffer.alloc(size, 0xee));
      return [await pick(files, step)?.read(buffers, step.offset), Buffer.concat(buffers).toString("hex")];
    },
    truncate: (step) => pick(files, step)?.truncate(step.offset),
    size: (step) => pick(files, step)?.size(),
    sync: (step) => pick(files, step)?.sync(),
    close: (step) => take(files, step)?.close(),
    rename: (step) => disk.rename(join(root, step.file), join(root, step.to)),
    remove: (step) => disk.remove(join(root, step.file)),
    makeDirectory: async (step) => (await disk.makeDirectory(join(root, step.directory)))?.slice(root.length),
    list: async (step) => (await disk.list(join(root, step.directory))).sort(),
    syncDirectory: (step) => disk.syncDirectory(join(root, step.directory)),
    async lock(step) {
      const lock = await disk.lock(join(root, step.file));
      return lock && locks.push(lock);
    },
    release: (step) => take(locks, step)?.release(),
  };
  const finalReads = [0, 1, 2, 3].map((nth) => ({ op: "read", nth, sizes: [7000], offset: 0 }));
  for (const step of [...steps, ...finalReads]) {
    results.push([step.op, await Promise.resolve(actions[step.op](step)).catch((error) => error.code ?? error)]);
  }
  await Promise.all([...files.map((file) => file.close()), ...locks.map((lock) => lock.release())]);
  return results;
}

test("the simulated disk and the real one answer the same calls alike", async () => {
  const errors = new Set();
  const property = fc.asyncProperty(calls, async (steps) => {
    const root = mkdtempSync(join(tmpdir(), "varq-conformance-"));
    const simulated = new SimulatedMachine().spawn();
    await simulated.makeDirectory("/root");
    const real = await outcomes(realDisk, root, steps).finally(() => rmSync(root, { recursive: true }));
    expect(await outcomes(simulated, "/root", steps)).toEqual(real);
    for (const [, result] of real) if (/^E[A-Z]+$/.test(result)) errors.add(result);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
  expect([...errors].sort()).toEqual(["EBADF", "EINVAL", "ENOENT", "ENOTDIR"]);
});

test("a power loss changes nothing if all that was unsynced survives, or if all was synced", async () => {
  const contents = (machine) => machine.files().map(({ path }) => [path, machine.readFile(path).toString("hex")]);
  const property = fc.asyncProperty(calls, fc.nat(), async (steps, seed) => {
    const machine = new SimulatedMachine();
    const disk = machine.spawn();
    await disk.makeDirectory("/root");
    await outcomes(disk, "/root", steps);
    const survival = { sectors: "all", lengths: "all", names: "all" };
    expect(contents(machine.image({ by: "power", seed, survival }))).toEqual(contents(machine));
    for (const { path } of machine.files()) await (await disk.open(path, { mode: "read" })).sync();
    await Promise.allSettled(["/root/d/e", "/root/d", "/root", "/"].map((path) => disk.syncDirectory(path)));
    expect(contents(machine.image({ by: "power", seed }))).toEqual(contents(machine));
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});
