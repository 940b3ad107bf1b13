// Checks that repeating calls leaks no memory and does not get slower. It measures in a child process.
import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import type { Trace } from "../../trace/schema.js";
import type { RunResult } from "../engine/result.js";
import { ENDS } from "../watchdog.js";
import type { Measured, Order } from "./repeat.worker.js";

const CLAIMS = {
  leak: { promise: "Memory: calls that have ended keep nothing", expected: "the heap stops growing" },
  growth: {
    promise: "Cost: a call's work does not grow with what is waiting or held",
    expected: "the work levels off",
  },
};
/** Of CPU time. A run that holds takes about a second. */
const LONGEST_SECONDS = 60;

/** V8 does not count every call in optimised code, and code that is compiled late would look like a leak. */
const FLAGS = ["--no-opt", "--no-maglev", "--always-sparkplug", "--no-lazy-feedback-allocation"];
/** These only save CPU time. */
const THRIFTY_FLAGS = ["--single-threaded", "--min-semi-space-size=16"];

let scripts: Promise<[string, string]> | undefined;

async function bundle(path: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(path, import.meta.url))],
    write: false,
    bundle: true,
    format: "cjs",
    platform: "node",
    target: `node${process.versions.node}`,
    define: { "import.meta.url": JSON.stringify(import.meta.url) },
  });
  return outputFiles[0]?.text as string;
}

/** Plays a trace whose `check` is "leak" or "growth". */
export async function repeatTrace(trace: Trace): Promise<RunResult> {
  scripts ??= Promise.all([bundle("repeat.worker.js"), bundle("../../../impl/index.js")]);
  const [script, engine] = await scripts;
  const limited = `ulimit -c 0; ulimit -S -t ${LONGEST_SECONDS}; exec "$@"`;
  const running = promisify(execFile)("/bin/sh", [
    "-c",
    limited,
    "sh",
    process.execPath,
    ...FLAGS,
    ...THRIFTY_FLAGS,
    "-",
  ]);
  const order: Order = { trace, engine };
  running.child.stdin?.on("error", () => {}).end(`const order = ${JSON.stringify(order)};\n${script}`);
  const stepIndex = trace.steps.length;
  const counts = { traces: 1, steps: stepIndex };
  try {
    const { cycles, excess }: Measured = JSON.parse((await running).stdout);
    const claim = CLAIMS[trace.check as keyof typeof CLAIMS];
    return {
      counts: { ...counts, [`cycles repeated for ${trace.check}`]: cycles },
      failure: excess === undefined ? undefined : { ...claim, stepIndex, actual: excess },
    };
  } catch (error) {
    const { signal, stderr = "" } = error as { signal?: string; stderr?: string };
    const actual =
      signal === "SIGXCPU"
        ? `still running after ${LONGEST_SECONDS} s of CPU time`
        : stderr.slice(-1000) || String(error);
    return { counts, failure: { promise: ENDS, stepIndex, expected: "every call succeeds", actual } };
  }
}
