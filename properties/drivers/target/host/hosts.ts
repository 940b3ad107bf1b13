import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { UsageError } from "../../../common/exit.js";
import { MARK } from "../../../disk/recorded/strace-log.js";
import { newBootCommand } from "./boot.js";
import { Host } from "./host.js";
import type { Loaded } from "./protocol.js";
import { type SyncFault, straceCommand } from "./strace.js";
import { planFiles } from "./write-plan.js";

const LOAD_TIMEOUT_MS = 30_000;
const TYPESCRIPT = /\.[cm]?tsx?$/i;
// Removes the directory once this process dies, which ends the read. The sleep lets the hosts die first.
const SWEEP = 'read _; sleep 0.2; rm -rf "$0"';
/** A host is replaced after this many opens, so that a queue that leaks a descriptor per open does not run out. */
const MOST_USES = 150;
const MOST_LOG_BYTES = 2 ** 27;

export const NOT_A_TARGET =
  "A target is `export default { open(dir) }`, whose open() gives { publish(body), fetch(), close() }.";

export interface Wanted {
  readonly isRecorded: boolean;
  /** Asks for a process that has not opened a queue yet. */
  readonly isNew: boolean;
  readonly syncFault?: SyncFault | undefined;
  /** From `bootAfter`. */
  readonly boot?: Boot | undefined;
}

/** The start of the command line of the processes that share a boot id. */
export type Boot = readonly string[];

function bundle(name: string, outfile: string, format: "esm" | "cjs"): Promise<unknown> {
  const entryPoints = [fileURLToPath(new URL(name, import.meta.url))];
  return build({ entryPoints, outfile, bundle: true, format, platform: "node" });
}

/** The processes and directories of one target. None of them outlives `close`, or this process. */
export class Hosts {
  /** The declarations of the target's default export, unchecked. Known once a host has been taken. */
  declared: unknown;
  /** Set once a host is seen to read the boot id. Faking a reboot is slow, so it is done only then. */
  readsBootId = false;
  readonly #boots = new Map<number, Boot | undefined>();
  readonly #file: string;
  readonly #root: string = realpathSync(mkdtempSync(join(resolve(tmpdir()), "varq-target-")));
  readonly #worker: string = join(this.#root, "host.mjs");
  readonly #preload: string = join(this.#root, "write-faults.cjs");
  readonly #sweeper: ChildProcess;
  readonly #swept: Promise<unknown>;
  readonly #alive = new Set<Host>();
  #idle: Host[] = [];
  #bundled: Promise<unknown> | undefined;
  #names = 0;
  #isClosed = false;

  constructor(file: string) {
    this.#file = resolve(file);
    this.#sweeper = spawn("/bin/sh", ["-c", SWEEP, this.#root], {
      detached: true,
      stdio: ["pipe", "ignore", "ignore"],
    });
    this.planWrites("", "EIO");
    this.#swept = once(this.#sweeper, "exit");
  }

  /** Never gives `last`, so that a queue cannot survive a restart on state that its process still has in memory. */
  async take(wanted: Wanted, last?: Host): Promise<Host> {
    const fits = (host: Host): boolean =>
      host !== last &&
      host.isRunning &&
      host.boot === wanted.boot &&
      (host.log !== undefined) === wanted.isRecorded &&
      !(wanted.isNew && host.uses);
    const host = (wanted.syncFault ? undefined : this.#idle.find(fits)) ?? (await this.#start(wanted));
    this.#idle = this.#idle.filter((other) => other !== host);
    return host;
  }

  async giveBack(host: Host): Promise<void> {
    if (host.uses < MOST_USES && host.logBytes < MOST_LOG_BYTES) this.#idle.push(host);
    else await this.discard(host);
  }

  async discard(host: Host): Promise<void> {
    await host.discard();
    this.#alive.delete(host);
  }

  /** Undefined means the machine's real boot id: no reboot is needed, or none can be faked here. */
  bootAfter(powerLosses: number): Boot | undefined {
    if (powerLosses === 0 || !this.readsBootId) return undefined;
    if (!this.#boots.has(powerLosses)) this.#boots.set(powerLosses, newBootCommand(this.newPath("boot")));
    return this.#boots.get(powerLosses);
  }

  /**
   * `code` is the error code that Node will report for a write that fails, by the plan or at the limit on file size.
   */
  planWrites(plan: string, code?: "ENOSPC" | "EIO"): void {
    const files = planFiles(this.#preload);
    writeFileSync(files.writes, plan);
    if (code) writeFileSync(files.code, code);
  }

  /** A path that nothing has used. */
  newPath(kind: string): string {
    return join(this.#root, `${kind}-${this.#names++}`);
  }

  /** Ends any call in flight, and no more processes start. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#alive].map((host) => host.kill()));
    await rm(this.#root, { recursive: true, force: true, maxRetries: 5 });
    this.#sweeper.kill();
    await this.#swept;
  }

  async #start({ isRecorded, syncFault, boot }: Wanted): Promise<Host> {
    // As one plain file the worker starts five times sooner than under tsx, which only a TypeScript target needs.
    this.#bundled ??= Promise.all([
      bundle("host.worker.js", this.#worker, "esm"),
      bundle("write-faults.worker.js", this.#preload, "cjs"),
    ]);
    await this.#bundled;
    if (this.#isClosed) throw new Error("The target is closed.");
    const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
    const node = [process.execPath, ...(TYPESCRIPT.test(this.#file) ? ["--import", tsx] : []), this.#worker];
    const log = isRecorded ? this.newPath("log") : undefined;
    const NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(this.#preload)}`;
    // strace counts calls by thread, so with one thread in the pool a fault strikes the same sync each time.
    const env = { ...process.env, NODE_OPTIONS, ...(syncFault && { UV_THREADPOOL_SIZE: "1" }) };
    const command = log === undefined ? node : [...straceCommand(log, syncFault), ...node, MARK];
    const host = new Host([...(boot ?? []), ...command], env, log);
    host.boot = boot;
    this.#alive.add(host);
    const loaded = await this.#load(host);
    host.pid = loaded.pid;
    this.declared = loaded.declared;
    return host;
  }

  async #load(host: Host): Promise<Loaded> {
    const answer = await host.call(
      { id: 0, call: { name: "load", url: pathToFileURL(this.#file).href } },
      LOAD_TIMEOUT_MS,
    );
    if (answer.varq === "returned") return answer.value as Loaded;
    if (answer.varq === "misshapen") throw new UsageError(`Not a target: ${answer.text}. ${NOT_A_TARGET}`);
    const why =
      answer.varq === "threw"
        ? `the import threw ${answer.text}`
        : answer.varq === "ended"
          ? `the process ${answer.how}`
          : `the import is still running after ${LOAD_TIMEOUT_MS} ms`;
    throw new UsageError([`The target cannot be loaded: ${why}`, ...host.takeOutput()].join("\n"));
  }
}
