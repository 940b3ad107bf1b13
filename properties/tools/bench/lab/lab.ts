import { type ChildProcess, execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { realDisk } from "../../../../impl/index.js";
import { UsageError } from "../../../common/exit.js";
import { PACKAGE_ROOT } from "../../../search/campaign/paste.js";
import type { Call, Reply } from "./child.js";

/** A function that the module at `module` exports under its own name. Argument and result are plain data. */
type Job<Argument, Result> = (argument: Argument) => Promise<Result>;

export interface LabOptions {
  /** Where the queues go. Default: inside the checkout, since the system's temporary directory may be RAM. */
  readonly dir?: string;
  /** A directory for each child's CPU profile. */
  readonly profile?: string;
  /** About how many MiB of other objects each child keeps. */
  readonly heap?: number;
}

/** Runs measurements in child processes, on JavaScript compiled like the published package, with no loader. */
export class Lab {
  readonly data: string;
  private readonly code: string;
  private readonly flags: string[];
  private readonly heapMib: number;
  private readonly children = new Set<Child>();
  private readonly cleanups: (() => void)[] = [];

  constructor({ dir, profile, heap = 0 }: LabOptions) {
    process.once("exit", () => {
      for (const cleanup of this.cleanups.reverse()) cleanup();
    });
    const reports = join(PACKAGE_ROOT, "reports");
    mkdirSync(reports, { recursive: true });
    this.data = this.temporary(resolve(dir ?? reports));
    this.code = this.temporary(reports);
    this.heapMib = heap;
    this.flags = profile ? ["--cpu-prof", `--cpu-prof-dir=${resolve(profile)}`] : [];
    const tsc = createRequire(import.meta.url).resolve("typescript/bin/tsc");
    const project = fileURLToPath(new URL("tsconfig.child.json", import.meta.url));
    execFileSync(process.execPath, [tsc, "-p", project, "--outDir", this.code], { stdio: ["ignore", 2, 2] });
    this.onExit(() => {
      for (const child of this.children) void child.kill();
    });
  }

  /** The last to be registered runs first, also after Ctrl-C. */
  onExit(cleanup: () => void): void {
    this.cleanups.push(cleanup);
  }

  /** `wrapper` is a command that runs the process, such as a tracer. */
  spawn(wrapper: readonly string[] = []): Child {
    const compiled = (source: string): string =>
      join(this.code, relative(PACKAGE_ROOT, fileURLToPath(source)).replace(/\.ts$/, ".js"));
    const entry = compiled(new URL("child.ts", import.meta.url).href);
    const [execPath, ...execArgv] = [...wrapper, process.execPath, ...this.flags];
    const forked = fork(entry, [String(this.heapMib)], {
      execPath,
      execArgv,
      stdio: ["ignore", 2, 2, "ipc"],
      serialization: "advanced",
    });
    const child = new Child(forked, compiled);
    this.children.add(child);
    return child;
  }

  /** Runs one job in a fresh process, which then exits, or gets SIGKILL with whatever the job left open. */
  async run<A, R>(module: string, job: Job<A, R>, argument: A, end: "stop" | "kill" = "stop"): Promise<R> {
    const child = this.spawn();
    return child.run(module, job, argument).finally(() => child[end]());
  }

  /** Runs `use` in a new directory. The removal is synced, so that the next measurement does not pay for it. */
  async inDirectory<Result>(use: (directory: string) => Promise<Result>): Promise<Result> {
    const directory = mkdtempSync(join(this.data, "queue-"));
    const result = await use(directory);
    await rm(directory, { recursive: true });
    await realDisk.syncDirectory(this.data);
    return result;
  }

  private temporary(parent: string): string {
    try {
      const directory = mkdtempSync(join(parent, "bench-"));
      this.onExit(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
      return directory;
    } catch (error) {
      throw new UsageError(`Cannot make a directory in ${parent}: ${(error as Error).message}`);
    }
  }
}

/** A measurement threw, or its process died. */
export class JobError extends Error {}

export class Child {
  private readonly exited: Promise<unknown[]>;

  constructor(
    private readonly forked: ChildProcess,
    private readonly compiled: (source: string) => string,
  ) {
    this.exited = once(forked, "exit");
  }

  async run<A, R>(module: string, job: Job<A, R>, argument: A): Promise<R> {
    this.forked.send({ module: pathToFileURL(this.compiled(module)).href, name: job.name, argument } satisfies Call);
    const reply: Reply = await Promise.race([
      once(this.forked, "message").then(([message]) => message),
      this.exited.then(([code, signal]) => ({ error: `its process ended with ${signal ?? code}` })),
    ]);
    if ("error" in reply) throw new JobError(`${job.name} ${JSON.stringify(argument)} failed: ${reply.error}`);
    return reply.result as R;
  }

  async stop(): Promise<void> {
    if (this.forked.connected) this.forked.disconnect();
    await this.exited;
  }

  async kill(): Promise<void> {
    this.forked.kill("SIGKILL");
    await this.exited;
  }
}
