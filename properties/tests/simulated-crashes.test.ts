import { describe, expect, test } from "vitest";
import { SimulatedMachine } from "../disk/index.js";

const sectors = (letters) => [...letters].map((letter) => Buffer.alloc(512, letter));

/** A letter for each sector: its own, 0 for zeros, or ? for garbage. */
function spell(machine, path) {
  const bytes = machine.readFile(path);
  return Array.from({ length: Math.ceil(bytes.length / 512) }, (_, index) => {
    const sector = bytes.subarray(index * 512, (index + 1) * 512);
    if (sector.some((byte) => byte !== sector[0])) return "?";
    return sector[0] === 0 ? "0" : String.fromCharCode(sector[0]);
  }).join("");
}

const picture = (machine) =>
  machine
    .files()
    .map(({ path }) => `${path}=${spell(machine, path)}`)
    .join(" ");

function outcomes(machine, { by = "power", ...survival } = {}) {
  const images = Array.from({ length: 300 }, (_, seed) => machine.image({ by, seed, survival }));
  return [...new Set(images.map(picture))].sort();
}

async function withFile(letters, writeThrough = false) {
  const machine = new SimulatedMachine();
  machine.replaceFile("/f", Buffer.concat(sectors(letters)));
  const disk = machine.spawn();
  return { machine, disk, file: await disk.open("/f", { mode: "update", writeThrough }) };
}

describe("at a power loss", () => {
  test("each unsynced sector survives or not on its own, and a synced one always", async () => {
    const { machine, file } = await withFile("aaa");
    await file.write(sectors("bbb"), 0);
    expect(picture(machine)).toBe("/f=bbb");
    expect(outcomes(machine)).toEqual(["aaa", "aab", "aba", "abb", "baa", "bab", "bba", "bbb"].map((f) => `/f=${f}`));
    await file.sync();
    expect(outcomes(machine)).toEqual(["/f=bbb"]);
  });

  test("a sector written twice may hold either version, and syncing one file does nothing for another", async () => {
    const { machine, disk, file } = await withFile("a");
    machine.replaceFile("/g", Buffer.of());
    await file.write(sectors("b"), 0);
    await file.write(sectors("c"), 0);
    await (await disk.open("/g", { mode: "update" })).sync();
    expect(outcomes(machine)).toEqual(["/f=a /g=", "/f=b /g=", "/f=c /g="]);
  });

  test("a length can outlive its content, leaving zeros, garbage or a deleted file's data", async () => {
    const { machine, disk, file } = await withFile("a");
    machine.replaceFile("/old", Buffer.concat(sectors("xy")));
    await disk.remove("/old");
    await disk.syncDirectory("/");
    await file.write(sectors("b"), 512);
    expect(outcomes(machine)).toEqual(["/f=a", "/f=a0", "/f=a?", "/f=ab", "/f=ay"]);
  });

  test("synced bytes are never harmed by an append to their sector", async () => {
    const { machine, file } = await withFile("");
    await file.write([Buffer.from("safe")], 0);
    await file.sync();
    await file.write(sectors("bb"), 4);
    for (let seed = 0; seed < 200; seed++) {
      expect(machine.image({ by: "power", seed }).readFile("/f").toString("latin1", 0, 4)).toBe("safe");
    }
  });

  test("a truncation needs a sync, which a write-through is not", async () => {
    const { machine, file } = await withFile("abc", true);
    await file.truncate(0);
    await file.write(sectors("d"), 0);
    expect(outcomes(machine)).toEqual(["/f=d", "/f=d00", "/f=d0c", "/f=db0", "/f=dbc"]);
    await file.sync();
    await file.truncate(1024);
    await file.sync();
    expect(outcomes(machine)).toEqual(["/f=d0"]);
  });

  test("a write-through is durable once it resolves, in its own range only", async () => {
    const { machine, disk, file } = await withFile("aa", true);
    await (await disk.open("/f", { mode: "update" })).write(sectors("b"), 0);
    const written = file.write(sectors("c"), 512);
    expect(outcomes(machine)).toEqual(["/f=aa", "/f=ac", "/f=ba", "/f=bc"]);
    await written;
    expect(outcomes(machine)).toEqual(["/f=ac", "/f=bc"]);
  });

  test("a creation, a rename and a deletion each survive or not until their directory is synced", async () => {
    const { machine, disk } = await withFile("a");
    machine.replaceFile("/g", Buffer.of());
    await disk.rename("/f", "/moved");
    await disk.remove("/g");
    await (await disk.open("/new", { mode: "create" })).sync();
    expect(outcomes(machine)).toHaveLength(8);
    expect(outcomes(machine, { names: "none" })).toEqual(["/f=a /g="]);
    await disk.syncDirectory("/");
    expect(outcomes(machine)).toEqual(["/moved=a /new="]);
  });

  test("a rename over a file is atomic, but does not sync the content", async () => {
    const { machine, disk } = await withFile("a");
    await (await disk.open("/draft", { mode: "create" })).write(sectors("b"), 0);
    await disk.rename("/draft", "/f");
    const expected = ["/draft=0 /f=a", "/draft=b /f=a", "/f=0", "/f=a", "/f=b"];
    expect(outcomes(machine, { lengths: "all", filler: "zeros" })).toEqual(expected);
  });

  test("a new directory is lost with all that it holds until every ancestor is synced", async () => {
    const machine = new SimulatedMachine();
    const disk = machine.spawn();
    await disk.makeDirectory("/p/q");
    await disk.open("/p/q/f", { mode: "create" });
    for (const directory of ["/p/q", "/p", "/"]) {
      expect(outcomes(machine)).toEqual(["", "/p/q/f="]);
      await disk.syncDirectory(directory);
    }
    expect(outcomes(machine)).toEqual(["/p/q/f="]);
  });

  test("the draws reach the extremes, which tossing a coin for each sector would not", async () => {
    const { machine, file } = await withFile("a".repeat(24));
    await file.write(sectors("b".repeat(24)), 0);
    const seen = outcomes(machine);
    for (const extreme of [/=a+$/, /=b+$/, /=a+b$/, /=ba+$/, /=ab+$/, /=b+ab+$/]) {
      expect(seen).toContainEqual(expect.stringMatching(extreme));
    }
    expect(outcomes(machine)).toEqual(seen);
  });

  test("what a failed sync dropped is gone, though reads saw it and the next sync succeeded", async () => {
    const { machine, file } = await withFile("aa");
    await file.write(sectors("b"), 0);
    machine.arm({ kind: "failedSync" });
    await expect(file.sync()).rejects.toMatchObject({ code: "EIO" });
    await file.write(sectors("c"), 512);
    await file.sync();
    expect([picture(machine), outcomes(machine)]).toEqual(["/f=bc", ["/f=ac"]]);
  });
});

describe("a kill", () => {
  test("keeps the cache, which a later power loss can still take", async () => {
    const { machine, disk, file } = await withFile("a");
    await file.write(sectors("b"), 0);
    disk.kill();
    expect([picture(machine), outcomes(machine)]).toEqual(["/f=b", ["/f=a", "/f=b"]]);
  });

  test("lets a write in flight land in whole, in part or not at all, and never durably", async () => {
    const { machine, file } = await withFile("aa", true);
    file.write(sectors("bb"), 0);
    expect(outcomes(machine, { by: "kill" })).toEqual(["/f=aa", "/f=ba", "/f=bb"]);
    for (let seed = 0; seed < 10; seed++) {
      expect(outcomes(machine.image({ by: "kill", seed }), { sectors: "none" })).toEqual(["/f=aa"]);
    }
  });

  test("ends the process's calls, timers, handles and locks", async () => {
    const { machine, disk, file } = await withFile("a");
    await disk.lock("/lock");
    expect(await machine.spawn().lock("/lock")).toBeUndefined();
    const heard = [];
    const hear = () => heard.push("something");
    disk.after(5, hear);
    machine.watch(() => machine.crash({ by: "kill", seed: 0 }));
    file.size().finally(hear);
    disk.defer(hear);
    await machine.idle(10);
    machine.watch(undefined);
    disk.list("/").finally(hear);
    await machine.idle(10);
    expect([heard, machine.handles()]).toEqual([[], []]);
    expect(await machine.spawn().lock("/lock")).toBeDefined();
  });
});

test("shuffled calls finish in every order, and a sync need not cover a write that resolved before it did", async () => {
  const run = async (seed) => {
    const { machine, file } = await withFile("a");
    const order = [];
    machine.shuffle(seed);
    await Promise.all([file.write(sectors("b"), 0), file.sync()].map((call, at) => call.then(() => order.push(at))));
    return `${order} ${picture(machine.image({ by: "power", seed, survival: { sectors: "none" } }))}`;
  };
  const runAll = () => Promise.all(Array.from({ length: 40 }, (_, seed) => run(seed)));
  const seen = await runAll();
  expect([...new Set(seen)].sort()).toEqual(["0,1 /f=a", "0,1 /f=b", "1,0 /f=a", "1,0 /f=b"]);
  expect(await runAll()).toEqual(seen);
});
