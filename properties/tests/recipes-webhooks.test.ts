// Runs the manual's webhook service as a process of its own, and kills it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { symlink } from "node:fs/promises";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { build } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { openQueue, peekQueue } from "../../impl/index.js";
import { PACKAGE_ROOT } from "../search/campaign/paste.js";
import { writeBlock } from "./support/manual.js";
import { collect } from "./support/on-call.js";
import { texts } from "./support/queues.js";

const MAX_ATTEMPTS = 5;
const until = (condition) => vi.waitUntil(condition, { timeout: 120_000, interval: 20 });

/** The target calls `answer` with each body and the service's process. It gives a status, or none to leave it hanging. */
async function setUp(answer) {
  const source = await writeBlock("docs/recipes.md", "A webhook service");
  const [program, directory, modules] = ["service.mjs", "queue", "node_modules"].map((name) =>
    join(dirname(source), name),
  );
  // One plain file starts several times sooner than TypeScript does.
  const bundle = { bundle: true, packages: "external", format: "esm", platform: "node", target: "node20" };
  await build({ ...bundle, entryPoints: [source], outfile: program });
  await symlink(join(PACKAGE_ROOT, "node_modules"), modules);

  const delivered = new Map();
  const target = createServer(async (request, response) => {
    const sender = senders.get(request.url);
    const body = await text(request).catch(() => undefined);
    const status = body === undefined ? undefined : answer(body, sender);
    if (status === 200) delivered.set(body, request.headers);
    if (status !== undefined) response.writeHead(status).end();
  });
  // A request may arrive after its sender's death, and must not be taken for the next process's.
  const senders = new Map();
  await once(target.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    for (const child of senders.values()) child.kill("SIGKILL");
    target.close().closeAllConnections();
  });

  function start() {
    const path = `/${senders.size}`;
    const env = { DIRECTORY: directory, PORT: "0", TARGET: `http://127.0.0.1:${target.address().port}${path}` };
    const child = spawn(process.execPath, [program], { env, stdio: ["ignore", "pipe", "inherit"] });
    senders.set(path, child);
    const url = once(child.stdout, "data").then(([line]) => `http://127.0.0.1:${/\d+/.exec(line)[0]}`);
    const post = async (body) =>
      fetch(await url, { method: "POST", body, headers: { "content-type": "text/x-event" } });
    return { child, post, exited: once(child, "exit") };
  }
  const stored = (from) => collect(peekQueue(directory, { from }));
  const isDrained = async () => (await stored("delayed")).length + (await stored("ready")).length === 0;
  return { directory, start, delivered, stored, isDrained };
}

test("every event that was accepted arrives, through kills and a target that fails", async () => {
  let requests = 0;
  const failed = new Set();
  const { start, delivered, stored, isDrained } = await setUp((body, sender) => {
    if ([10, 30, 50].includes(++requests)) return void sender.kill("SIGKILL");
    if (!body.endsWith("3") || failed.has(body)) return 200;
    failed.add(body);
    return 500;
  });
  const accepted = new Map();
  let [serial, kills] = [0, 0];
  for (; requests < 50; kills++) {
    const { post, exited } = start();
    const produce = async () => {
      for (;;) {
        const body = `event ${serial++}`;
        const response = await post(body);
        if (response.status === 202) accepted.set(body, await response.text());
      }
    };
    await Promise.allSettled([produce(), produce(), produce()]);
    expect(await exited).toEqual([null, "SIGKILL"]);
  }
  const { child, exited } = start();
  await until(async () => (await isDrained()) && [...accepted.keys()].every((body) => delivered.has(body)));
  await until(() => child.stdout.bytesRead > 0);
  child.kill("SIGTERM");
  expect(await exited).toEqual([0, null]);
  expect(Math.min(kills, failed.size, accepted.size)).toBeGreaterThan(0);
  for (const [body, id] of accepted) {
    expect(delivered.get(body)).toMatchObject({ "webhook-id": id, "content-type": "text/x-event" });
  }
  expect(await stored("dead")).toEqual([]);
});

test("an event that kills the service is buried, and those in flight beside it are delivered", async () => {
  let hasKilled = false;
  const { directory, start, delivered, stored, isDrained } = await setUp((body, sender) => {
    if (body !== "poison") return hasKilled ? 200 : undefined;
    hasKilled = true;
    sender.kill("SIGKILL");
  });
  const neighbours = [..."abcdefghij"];
  const queue = await openQueue(directory);
  await queue.publishBatch(neighbours.toSpliced(4, 0, "poison"));
  await queue.close();

  for (let starts = 1; ; starts++) {
    expect(starts).toBeLessThanOrEqual(MAX_ATTEMPTS + 2);
    const { child } = start();
    await until(async () => child.signalCode !== null || child.exitCode !== null || (await isDrained()));
    if (child.signalCode === null) break;
  }
  expect(texts(await stored("dead"))).toEqual(["poison"]);
  expect([...delivered.keys()].sort()).toEqual(neighbours);
});
