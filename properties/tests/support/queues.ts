// What the example tests share.
import { cp, mkdtemp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openQueue } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";

const FIXTURE = join(import.meta.dirname, "../fixtures/format-1");

export const texts = (deliveries) => deliveries.map(({ body }) => body.toString());

/** Matches a `QueueError` whose message has all of `phrases`, in that order. */
export function failure(code, ...phrases) {
  const pattern = phrases.map((phrase) => phrase.replace(/[^\w ]/g, "\\$&")).join(".*");
  return expect.objectContaining({ name: "QueueError", code, message: expect.stringMatching(pattern) });
}

export async function simulatedQueue(options = {}) {
  const machine = new SimulatedMachine();
  const open = (on = machine) => openQueue("/data/queue", { ...options, disk: on.spawn() });
  return { machine, open, queue: await open() };
}

export async function temporaryDirectory() {
  const directory = await mkdtemp(join(tmpdir(), "varq-example-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  return directory;
}

/** In a temporary directory, and closed when the test ends. */
export async function realQueue(options = {}) {
  const directory = await temporaryDirectory();
  const queue = await openQueue(directory, options);
  onTestFinished(() => queue.close());
  return { directory, queue };
}

/** Differs after any change to the directory, even one that was undone. */
export async function fingerprint(directory) {
  const lines = [];
  for (const name of [".", ...(await readdir(directory, { recursive: true })).sort()]) {
    const entry = await stat(join(directory, name));
    lines.push(`${name} ${entry.mtimeMs} ${entry.isFile() ? await readFile(join(directory, name), "base64") : ""}`);
  }
  return lines;
}

/** A copy of a committed queue: `closed` or `killed`. */
export async function fixtureCopy(stop) {
  const directory = await temporaryDirectory();
  await cp(join(FIXTURE, stop), directory, { recursive: true });
  const names = (await readdir(directory)).sort(new Intl.Collator("en", { numeric: true }).compare);
  const pathsOf = (kind) => names.filter((name) => name.endsWith(`.${kind}`)).map((name) => join(directory, name));
  return { directory, pathsOf };
}

export async function fixtureMessages() {
  const lines = (await readFile(join(FIXTURE, "messages.txt"), "utf8")).trim().split("\n");
  return lines
    .map((line) => line.split(" "))
    .map(([id, body]) => ({ id: Number(id), body: Buffer.from(body, "base64") }));
}

export async function editFile(path, edit) {
  const bytes = await readFile(path);
  edit(bytes);
  await writeFile(path, bytes);
}

/** A machine that holds a committed queue at `/data/queue`. */
export async function fixtureMachine(stop) {
  const machine = new SimulatedMachine();
  for (const name of await readdir(join(FIXTURE, stop))) {
    machine.replaceFile(`/data/queue/${name}`, await readFile(join(FIXTURE, stop, name)));
  }
  return machine;
}

/** The bodies that a closed queue delivers. It acks none. */
export async function textsIn(directory, options) {
  await using queue = await openQueue(directory, options);
  return texts(await queue.fetchBatch(Infinity));
}
