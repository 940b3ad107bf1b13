import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { beforeEach, describe, expect, onTestFinished, test } from "vitest";
import type { Disk, DiskFile } from "../../impl/files/disk.js";
import { damageFile, exportDirectory, Hang, SimulatedMachine } from "../disk/index.js";

let machine: SimulatedMachine;
let disk: Disk;
let file: DiskFile;
beforeEach(async () => {
  machine = new SimulatedMachine({ taskLimit: 1000 });
  machine.replaceFile("/q/f", Buffer.alloc(1024, 1));
  disk = machine.spawn();
  file = await disk.open("/q/f", { mode: "update" });
});

const codeOf = (call) => call.then(() => "fine").catch((error) => error.code);
const countOf = (value) => machine.readFile("/q/f").filter((byte) => byte === value).length;

describe("an armed fault", () => {
  test("waits its turn, strikes as often as it was told to, and is logged", async () => {
    machine.arm({ kind: "failedRead", after: 1, times: 2 });
    const read = () => codeOf(file.read([Buffer.alloc(1)], 0));
    const codes = [await read(), await codeOf(file.size()), await read(), await read(), await read()];
    expect(codes).toEqual(["fine", "fine", "EIO", "EIO", "fine"]);
    expect(machine.log[3]).toEqual({
      kind: "read",
      path: "/q/f",
      position: 0,
      bytes: 1,
      fault: "failedRead",
      error: "EIO",
    });
  });

  test("fails a write after none, some or all of it landed", async () => {
    const landed = new Set();
    for (let seed = 2; seed < 20; seed++) {
      machine.arm({ kind: "failedWrite", seed });
      expect(await codeOf(file.write([Buffer.alloc(1024, seed)], 0))).toBe("EIO");
      landed.add({ 0: "none", 1024: "all" }[countOf(seed)] ?? "some");
    }
    expect([...landed].sort()).toEqual(["all", "none", "some"]);
  });

  test("fails a write-through's sync, leaving the bytes in the cache alone", async () => {
    const through = await disk.open("/q/f", { mode: "update", writeThrough: true });
    machine.arm({ kind: "failedSync" });
    expect(await codeOf(through.write([Buffer.of(2)], 0))).toBe("EIO");
    await through.sync();
    expect(countOf(2)).toBe(1);
    machine.crash({ by: "power", seed: 0, survival: { sectors: "all" } });
    expect(countOf(2)).toBe(0);
  });

  test("shortens a write or a read, to at least one byte", async () => {
    machine.arm({ kind: "shortWrite" });
    machine.arm({ kind: "shortRead" });
    const buffer = Buffer.alloc(2);
    expect([await file.write([Buffer.of(2, 2)], 0), await file.read([buffer], 0)]).toEqual([1, 1]);
    expect([countOf(2), ...buffer]).toEqual([1, 2, 0]);
  });

  test("flips one bit of a read, and none of the file", async () => {
    machine.arm({ kind: "flippedRead" });
    const buffers = [Buffer.alloc(24), Buffer.alloc(1000)];
    await file.read(buffers, 0);
    expect([Buffer.concat(buffers).filter((byte) => byte !== 1).length, countOf(1)]).toEqual([1, 1024]);
  });

  test("refuses an open, or a call of any kind", async () => {
    machine.arm({ kind: "tooManyFiles" });
    expect(await codeOf(disk.open("/q/g", { mode: "create" }))).toBe("EMFILE");
    machine.arm({ kind: "failedCall", times: 2 });
    expect([await codeOf(disk.remove("/q/f")), await codeOf(file.close())]).toEqual(["EIO", "EIO"]);
    expect([machine.files(), machine.handles()]).toEqual([[{ path: "/q/f", bytes: 1024 }], []]);
  });
});

describe("a full disk", () => {
  test("cuts a write short, then refuses growth, holes and new files, but not an overwrite", async () => {
    machine.arm({ kind: "full", roomBytes: 512 });
    expect(await file.write([Buffer.alloc(2000)], 1000)).toBe(536);
    await file.truncate(9000);
    const calls = [
      file.write([Buffer.of(1)], 1536),
      disk.open("/q/g", { mode: "create" }),
      file.write([Buffer.alloc(1536)], 0),
    ];
    expect(await Promise.all(calls.map(codeOf))).toEqual(["ENOSPC", "ENOSPC", "fine"]);
    machine.heal();
    expect(await file.write([Buffer.alloc(2000)], 1536)).toBe(2000);
  });

  test("gets a deleted file's room back once its last handle closes", async () => {
    const other = await disk.open("/q/g", { mode: "create" });
    machine.arm({ kind: "full" });
    await disk.remove("/q/f");
    expect(machine.handles()).toContainEqual({ path: "/q/f", isDeleted: true });
    expect(await other.write([Buffer.alloc(4096)], 0)).toBe(512);
    await file.close();
    expect(await other.write([Buffer.alloc(4096)], 0)).toBe(1536);
  });
});

describe("virtual time", () => {
  test("fires timers in order, only when due, and not once cancelled", async () => {
    const fired = [];
    const cancels = [30, 10, 20, 15].map((ms) => disk.after(ms, () => fired.push(machine.nowMs)));
    cancels[3]();
    await machine.idle(25);
    expect([fired, machine.nowMs]).toEqual([[10, 20], 25]);
    machine.setLatency(5);
    await file.size();
    await machine.idle();
    expect(fired).toEqual([10, 20, 30]);
  });

  test("tells a slow promise from one that hangs, one that spins, and a callback that throws", async () => {
    await expect(machine.settle(new Promise((resolve) => disk.after(5000, () => resolve(7))))).resolves.toBe(7);
    await expect(machine.settle(new Promise(() => {}))).rejects.toThrow(Hang);
    const spin = () => file.size().then(spin);
    await expect(machine.settle(spin())).rejects.toThrow(/still busy/);
    disk.defer(() => JSON.parse("{"));
    await expect(machine.idle()).rejects.toThrow(SyntaxError);
  });
});

test("damage at rest is durable, and a directory can be written to the real disk", async () => {
  machine.replaceFile("/q/g", Buffer.from("abcdef"));
  machine.replaceFile("/quite-another", Buffer.of());
  damageFile(machine, "/q/g", { kind: "flip", at: 6, bit: 5 });
  damageFile(machine, "/q/g", { kind: "zero", at: 2, bytes: 2 });
  damageFile(machine, "/q/g", { kind: "truncate", at: 5 });
  damageFile(machine, "/q/f", { kind: "delete" });
  machine.crash({ by: "power", seed: 0, survival: { sectors: "none", lengths: "none", names: "none" } });
  const real = mkdtempSync(join(tmpdir(), "varq-export-"));
  onTestFinished(() => rmSync(real, { recursive: true }));
  await exportDirectory(machine, "/q", real);
  expect([readdirSync(real), readFileSync(join(real, "g"), "utf8")]).toEqual([["g"], "Ab\0\0e"]);
});
