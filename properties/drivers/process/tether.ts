import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";

export interface Tethered {
  readonly child: ChildProcess;
  /** The last few kilobytes that it printed. */
  output(): string;
  /** As `output`, and clears it. */
  takeOutput(): string;
  running(): boolean;
  /** Resolves once the program and its process group are gone. */
  end(signal: NodeJS.Signals): Promise<void>;
}

// Descriptor 3 is a pipe from this process. However this process dies, the kernel closes the pipe,
// the read returns, and the watcher kills the program's process group, itself included.
const WATCHED = '(read _ <&3; kill -KILL 0) & exec "$@" 3<&-';

const OUTPUT_CHARACTERS = 4000;
const OUTPUT_GRACE_MS = 500;

/** Starts a program that cannot outlive this process, even if this process gets SIGKILL. `ipc` is for Node programs. */
export function tether(
  command: readonly string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
  { ipc = false } = {},
): Tethered {
  const child = spawn("/bin/sh", ["-c", WATCHED, "tether", ...command], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe", "pipe", ipc ? "ipc" : "ignore"],
    serialization: "advanced",
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on("data", (chunk: Buffer) => {
      output = (output + chunk).slice(-OUTPUT_CHARACTERS);
    });
  }
  child.once("exit", () => {
    child.stdio[3]?.destroy();
    // A daemon that left the group may hold these pipes open for ever.
    setTimeout(() => [child.stdout?.destroy(), child.stderr?.destroy()], OUTPUT_GRACE_MS).unref();
  });
  const ended = once(child, "close");
  return {
    child,
    output: () => output,
    takeOutput() {
      const taken = output;
      output = "";
      return taken;
    },
    running: () => child.exitCode === null && child.signalCode === null,
    async end(signal) {
      child.kill(signal);
      await ended;
    },
  };
}
