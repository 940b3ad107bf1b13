import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { ignore } from "../../../../impl/errors.js";
import { Host } from "./host.js";

const LOAD_TIMEOUT_MS = 30_000;
const TYPESCRIPT = /\.[cm]?tsx?$/i;
// The read returns when this process dies, however it dies. The pause lets the hosts die first.
const SWEEP = 'read _; sleep 0.2; rm -rf "$0"';

export interface LoadedHost {
  readonly host: Host;
  /** The declarations of the target's default export, unchecked. */
  readonly declared: unknown;
}

/** The processes and directories of one target. None of them outlives `close`, or this process. */
export class Hosts {
  readonly #file: string;
  readonly #root: string = mkdtempSync(join(resolve(tmpdir()), "varq-target-"));
  readonly #worker: string = join(this.#root, "host.mjs");
  readonly #sweeper: ChildProcess;
  readonly #swept: Promise<unknown>;
  readonly #alive = new Set<Host>();
  /** Loaded or loading, with no queue open. The last is taken first. */
  #idle: Promise<LoadedHost>[] = [];
  #bundled: Promise<unknown> | undefined;
  readonly #closing = new AbortController();
  readonly #stopped: AbortSignal;

  /** An abort ends any call in flight, and no more processes start. */
  constructor(file: string, signal?: AbortSignal) {
    this.#stopped = AbortSignal.any([this.#closing.signal, ...(signal ? [signal] : [])]);
    this.#stopped.addEventListener("abort", () => this.killAll());
    this.#file = resolve(file);
    this.#sweeper = spawn("/bin/sh", ["-c", SWEEP, this.#root], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.#swept = once(this.#sweeper, "exit");
  }

  /** The process may have hosted earlier queues. With `spare`, another starts now, to be ready after a kill. */
  take(spare: boolean): Promise<LoadedHost> {
    const taken = this.#idle.pop() ?? this.#start();
    if (spare && this.#idle.length === 0) this.#idle.push(this.#start());
    return taken;
  }

  giveBack(loaded: LoadedHost): void {
    this.#idle.push(Promise.resolve(loaded));
  }

  async kill(host: Host): Promise<void> {
    await host.kill();
    this.#alive.delete(host);
  }

  async killAll(): Promise<void> {
    this.#idle = [];
    await Promise.all([...this.#alive].map((host) => this.kill(host)));
  }

  async inDirectory<Value>(use: (directory: string) => Promise<Value>): Promise<Value> {
    // A level of its own also catches what a queue writes beside its directory, such as `${dir}.lock`.
    const parent = await mkdtemp(join(this.#root, "run-"));
    try {
      return await use(await mkdtemp(join(parent, "queue-")));
    } finally {
      await remove(parent);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort(new Error("The target is closed."));
    await this.killAll();
    await remove(this.#root);
    this.#sweeper.kill();
    await this.#swept;
  }

  #start(): Promise<LoadedHost> {
    const loading = this.#load();
    // A spare's failure matters only once it is taken.
    loading.catch(ignore);
    return loading;
  }

  async #load(): Promise<LoadedHost> {
    // As one plain file the worker starts five times sooner than under tsx, which only a TypeScript target needs.
    this.#bundled ??= build({
      entryPoints: [fileURLToPath(new URL("host.worker.js", import.meta.url))],
      outfile: this.#worker,
      bundle: true,
      format: "esm",
      platform: "node",
    });
    await this.#bundled;
    this.#stopped.throwIfAborted();
    const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
    const host = new Host([process.execPath, ...(TYPESCRIPT.test(this.#file) ? ["--import", tsx] : []), this.#worker]);
    this.#alive.add(host);
    const answer = await host.call({ call: { name: "load", url: pathToFileURL(this.#file).href } }, LOAD_TIMEOUT_MS);
    return { host, declared: answer.varq === "returned" && answer.value };
  }
}

function remove(directory: string): Promise<void> {
  return rm(directory, { recursive: true, force: true, maxRetries: 5 });
}
