import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { openQueue } from "../../../../impl/index.js";
import type { Lab } from "../lab/lab.js";
import { bulkWindow, Load } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, figure, progress, times } from "../report/text.js";
import { publishBatches } from "../subjects/varq.js";

const SIZE = 64;
/** If memory grew in proportion to the backlog, the ratio would be nearly 10. */
const MOST_GROWTH = 1.5;
const COMMAND = fileURLToPath(new URL("../../cli/main.js", import.meta.url));
// Not `resourceUsage().maxRSS`, which starts from the parent's.
const PRINT_PEAK = `data:text/javascript,import { readFileSync } from "node:fs";
  process.on("exit", () => console.error(readFileSync("/proc/self/status", "utf8")));`;

interface Export {
  readonly count: number;
  readonly seconds: number;
  readonly peakBytes: number;
}

export async function measureExport({ directory, count }: { directory: string; count: number }): Promise<Export> {
  const queue = await openQueue(directory);
  await publishBatches(queue, new Load(SIZE, bulkWindow(SIZE)).windows(0, count));
  await queue.close();

  const start = performance.now();
  const command = spawn(process.execPath, ["--import", PRINT_PEAK, COMMAND, "export", directory]);
  let lines = 0;
  createInterface(command.stdout).on("line", () => lines++);
  const [printed, [status]] = await Promise.all([text(command.stderr), once(command, "close")]);
  if (status !== 0 || lines !== count) throw new Error(`${lines} lines for ${count} messages, then: ${printed}`);
  const peakBytes = 1024 * Number(/VmHWM:\s*(\d+)/.exec(printed)?.[1]);
  return { count, seconds: (performance.now() - start) / 1000, peakBytes };
}

export async function exporting(lab: Lab, base: number): Promise<Section> {
  progress("varq export");
  const measure = (count: number): Promise<Export> =>
    lab.inDirectory((directory) => lab.run(import.meta.url, measureExport, { directory, count }));
  const data = [await measure(base), await measure(10 * base)] as const;
  const growth = data[1].peakBytes / data[0].peakBytes;
  const what = "peak memory at ten times the backlog";
  return {
    name: "export",
    caption: `\`varq export\` of ${bytes(SIZE)} binary bodies into a pipe`,
    table: [
      ["messages", "seconds", "peak resident memory"],
      ...data.map(({ count, seconds, peakBytes }) => [figure(count), figure(seconds), bytes(peakBytes)]),
    ],
    verdicts: [{ what, goal: `≤ ${MOST_GROWTH}x`, measured: times(growth), holds: growth <= MOST_GROWTH }],
    data,
  };
}
