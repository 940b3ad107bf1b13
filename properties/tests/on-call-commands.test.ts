import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { afterEach, expect, test, vi } from "vitest";
import { PACKAGE_ROOT } from "../search/campaign/paste.js";
import { dropCommand, reviveCommand } from "../tools/cli/edit.js";
import { importCommand } from "../tools/cli/import.js";
import { exportCommand, peekCommand } from "../tools/cli/peek.js";
import { editFile, fixtureCopy, realQueue, temporaryDirectory } from "./support/queues.js";

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

async function run(command, ...args) {
  let printed = "";
  for (const name of ["log", "error"]) vi.spyOn(console, name).mockImplementation((line) => (printed += line));
  vi.spyOn(process.stdout, "write").mockImplementation((piece, done) => {
    printed += piece;
    done();
  });
  await command.parseAsync(args, { from: "user" });
  return printed;
}

function start(...args) {
  const main = join(PACKAGE_ROOT, "properties/tools/cli/main.ts");
  const child = spawn(process.execPath, ["--import", "tsx", main, ...args], { cwd: PACKAGE_ROOT });
  return { child, ended: Promise.all([text(child.stderr), once(child, "exit")]) };
}

test("a dead message is seen while the queue is in use, and once it is closed is saved, revived and dropped", async () => {
  const { directory, queue } = await realQueue();
  await queue.publish('{"a":"\x1b[2J\u202e\\é"}', { headers: { "\x9b": "\n" } });
  await queue.publish(Buffer.of(0xff, 0), { ttlMs: 1e300 });
  await queue.bury((await queue.fetch()).id, { reason: "Error:\r\x07" });
  await queue.flush();
  expect(await run(peekCommand, directory)).toMatch(/^id 1, 2 bytes, attempts 0, .*expires never\n {2}bytes {3}ff00\n/);
  expect((await run(peekCommand, directory, "--dead")).split("\n").slice(1, 6)).toEqual([
    "  reason  Error:\\r\\u0007",
    "  header  \\u009b: \\n",
    '  body    {"a":"\\u001b[2J\\u202e\\\\é"}',
    "",
    expect.stringContaining("unacked ones count as ready"),
  ]);
  await expect(run(dropCommand, directory, "0")).rejects.toThrow("is open already");
  await queue.close();

  const file = join(await temporaryDirectory(), "dead.jsonl");
  await writeFile(file, await run(exportCommand, directory, "--dead"));
  expect(await run(reviveCommand, directory)).toBe("Revived: 1");
  expect(await run(dropCommand, directory, "0", "1", "--json")).toBe('{"dropped":2}');
  expect(await run(peekCommand, directory)).toMatch(/^No ready messages/);
  expect(await run(importCommand, directory, file)).toBe("Imported: 1, with ids 2 to 2");
});

test("import makes a queue only with --create, and not for a file that is missing", async () => {
  const folder = await temporaryDirectory();
  const [directory, file] = [join(folder, "queue"), join(folder, "lines")];
  await expect(run(importCommand, directory, file, "--create")).rejects.toThrow("Cannot read the file");
  await writeFile(file, '{"body":"a"}');
  await expect(run(importCommand, directory, file)).rejects.toThrow("add --create");
  expect(existsSync(directory)).toBe(false);
});

test("damage ends an export with a report and status 1", async () => {
  const { directory, pathsOf } = await fixtureCopy("closed");
  await editFile(pathsOf("log").at(-1), (bytes) => bytes.fill(0, 40, 50));
  expect(await run(exportCommand, directory)).toMatch(/^\{"id".*\}\nerror: .*is damaged/s);
  expect(process.exitCode).toBe(1);
});

test("import reads standard input, and an export whose reader leaves ends quietly", async () => {
  const directory = join(await temporaryDirectory(), "queue");
  const importing = start("import", directory, "-", "--create");
  importing.child.stdin.end('{"body":"text"}\n'.repeat(50_000));
  expect(await importing.ended).toEqual(["", [0, null]]);
  const exporting = start("export", directory);
  expect(`${await once(exporting.child.stdout, "data")}`).toMatch(/^\{"id":0,.*"body":"text"\}\n/);
  exporting.child.stdout.destroy();
  expect(await exporting.ended).toEqual(["", [0, null]]);
});
