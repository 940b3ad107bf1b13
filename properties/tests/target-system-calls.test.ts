// Recorded system calls, from saved logs, so that strace is not needed.
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Draw } from "../disk/draw.js";
import { likelyCause } from "../disk/recorded/explain.js";
import { differences, digestOf, writeImage } from "../disk/recorded/image.js";
import { EVERYTHING_LOST, losePower, lossesOf } from "../disk/recorded/losses.js";
import { Replica } from "../disk/recorded/replica.js";
import { Recorder } from "../drivers/target/recorder.js";
import { replicaOf } from "./targets/recording.js";

const root = fs.mkdtempSync(join(tmpdir(), "varq-calls-"));
afterAll(() => fs.rmSync(root, { recursive: true }));

const hex = (text) => Buffer.from(text).toString("hex").replace(/../g, "\\x$&");
const fd = (number, name) => `${number}<${hex(join(root, "queue", name))}>`;
const path = (name) => `"${hex(join(root, "queue", name))}"`;
const open = (number, name, flags = "") => `1 open(${path(name)}, O_RDWR|O_CREAT${flags}, 0666) = ${fd(number, name)}`;
const write = (file, text) => `1 write(${file}, "${hex(text)}", ${text.length}) = ${text.length}`;
const sync = (file, result = "0") => `1 fsync(${file}) = ${result}`;
const LOG = fd(3, "log");
const syncDirectory = [open(4, "."), sync(fd(4, "."))];
const safeLog = [open(3, "log"), ...syncDirectory];

function filesOf(replica) {
  writeImage(replica, root);
  const files = replica.entries().filter(({ kind }) => kind !== "directory");
  return Object.fromEntries(files.map(({ path }) => [path.slice(6), fs.readFileSync(join(root, path), "latin1")]));
}

const after = (lines, fileSystem) => replicaOf(lines.join("\n"), root, fileSystem);
const worst = (lines, fileSystem) => losePower(after(lines, fileSystem), EVERYTHING_LOST, new Draw(0));

function images(lines, fileSystem) {
  const replica = after(lines, fileSystem);
  const all = lossesOf(replica, new Draw(0)).map((loss) => losePower(replica, loss, new Draw(0)).replica);
  return [...new Map(all.map((image) => [digestOf(image), image])).values()].map(filesOf);
}

test("a real log of forks, threads, copies and links gives the files that its program left", () => {
  const log = fs.readFileSync(new URL("fixtures/system-calls/many-kinds.log", import.meta.url), "latin1");
  const replica = replicaOf(log, "/tmp/q");
  const shared = "ONE TWO child thread";
  const expected = { alias: shared, appended: "cb", copied: "TWO ONE\0", "dir/y": "moved", named: "unnamed", shared };
  expect(filesOf(replica)).toEqual(expected);
  expect(differences(replica, root)).toEqual([]);
  fs.appendFileSync(join(root, "queue/named"), "!");
  expect(differences(replica, root)).toEqual(["queue/named"]);
});

test.each([
  ["a write", [...safeLog, write(LOG, "a")], { log: "" }, "`log` was written, but was not synced"],
  ["a name", [open(3, "log"), write(LOG, "a"), sync(LOG)], {}, "`log` was created, but its directory was not synced"],
  [
    "a write made during a sync",
    [...safeLog, write(LOG, "a"), `2 fsync(${LOG} <unfinished ...>`, write(LOG, "b"), "2 <... fsync resumed>) = 0"],
    { log: "a" },
    "written after its sync had begun",
  ],
  [
    "a name made during a sync of its directory",
    [open(4, "."), `2 fsync(${fd(4, ".")} <unfinished ...>`, open(3, "log"), "2 <... fsync resumed>) = 0"],
    {},
    "created after the sync of its directory had begun",
  ],
  [
    "a name whose sync failed",
    [open(3, "log"), open(4, "."), sync(fd(4, "."), "-1 EIO (Input/output error) (INJECTED)")],
    {},
    "the sync of its directory failed",
  ],
  [
    "what a failed sync was to write",
    [...safeLog, write(LOG, "a"), sync(LOG, "-1 EIO (Input/output error) (INJECTED)"), sync(LOG)],
    { log: "\0" },
    "a sync of `log` failed",
  ],
])("a power loss may take %s", (_, lines, files, cause) => {
  const { replica, fates } = worst(lines);
  expect(filesOf(replica)).toEqual(files);
  expect(likelyCause(fates, { call: "publish", time: Infinity })).toContain(cause);
});

test.each([
  ["fsync", [...safeLog, write(LOG, "a"), sync(LOG)]],
  ["O_DSYNC", [open(3, "log", "|O_DSYNC"), ...syncDirectory, write(LOG, "a")]],
  ["sync", [open(3, "log"), write(LOG, "a"), "1 sync() = 0"]],
])("what %s covers is in every image", (_, lines) => expect(images(lines)).toEqual([{ log: "a" }]));

test("a rename may outrun its data, but not on ext4", () => {
  const replace = [open(5, "new"), write(fd(5, "new"), "b"), `1 rename(${path("new")}, ${path("log")}) = 0`];
  const lines = [...safeLog, write(LOG, "a"), sync(LOG), ...replace];
  expect(images(lines)).toContainEqual({ log: "" });
  expect(new Set(images(lines, "ext4").map(({ log }) => log))).toEqual(new Set(["a", "b"]));
});

test.each([
  ["is scratch if it is never synced", [], undefined],
  [
    "cannot be judged if it is synced",
    ["1 msync(0x1000, 4096, MS_SYNC) = 0"],
    "`log` is written through a shared memory map",
  ],
])("a mapped file %s", (_, more, unseen) => {
  const recorder = new Recorder(Replica.empty("posix"), root);
  writeImage(recorder.replica, root);
  fs.writeFileSync(join(root, "queue/log"), "stored");
  const map = `1 mmap(NULL, 4096, PROT_READ|PROT_WRITE, MAP_SHARED, ${LOG}, 0) = 0x1000`;
  recorder.add([open(3, "log"), map, ...more].join("\n"), [], false);
  expect(recorder.unseen).toBe(unseen);
  fs.writeFileSync(join(root, "queue/other"), "");
  recorder.add("", [], false);
  expect(recorder.unseen).toContain("`other` is not as the recorded system calls left it");
});
