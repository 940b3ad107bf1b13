import { mkdir, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { Command, Option } from "commander";
import { EXIT, UsageError, type Verdict } from "../../common/exit.js";
import { FILE_SYSTEMS, type FileSystem } from "../../disk/recorded/replica.js";
import { describeFinding } from "../../search/campaign/report.js";
import { describeUnjudged } from "../../search/campaign/summary.js";
import { openTarget, requireTarget } from "../../search/target/target.js";
import { loadTrace } from "../../trace/file.js";
import { renderPage } from "../viewer/page.js";
import { record } from "../viewer/record.js";
import type { Recording } from "../viewer/recording.js";
import { printable, stepTable } from "../viewer/table.js";

interface Options {
  readonly target?: string;
  readonly fs?: FileSystem;
  readonly html?: string;
  readonly json?: boolean;
}

const HELP = `
In the table, α, β, γ and δ give a message's state, and the number is its id.

Examples:
  varq replay traces/order-1a2b3c4d.json
  varq replay traces/order-1a2b3c4d.json --html order.html`;

export const replayCommand: Command = new Command("replay")
  .description("Replays traces, with a row for each step.")
  .argument("<file...>", "traces, as JSON")
  .option("--target <file>", "replay on the queue that this module opens, in place of the engine")
  .addOption(
    new Option("--fs <kind>", "for a target, what a power loss may do (default: as the trace says)").choices(
      FILE_SYSTEMS,
    ),
  )
  .option("--html <out>", "also write a page that shows each step")
  .option("--json", "print the result as JSON")
  .addHelpText("after", HELP)
  .action(async (files: string[], { target, fs, html, json }: Options) => {
    if (html !== undefined && /\.json$/i.test(html)) {
      throw new UsageError(`--html names the page to write, and ${html} looks like a trace. Try --html page.html.`);
    }
    // Load every file first, so that a bad one is reported before any slow replay.
    const traces = [];
    for (const file of files) traces.push({ file, trace: await loadTrace(file) });
    for (const { file, trace } of traces) requireTarget(trace, file, target);
    if (fs && target === undefined) throw new UsageError("--fs needs --target.");
    const say = json ? () => {} : console.log;
    const recordings: Recording[] = [];
    const reports: string[] = [];
    const opened = target === undefined ? undefined : await openTarget(target, { fs });
    try {
      for (const { file, trace } of traces) {
        const recording = await record(file, trace, opened);
        const { failure, frames, explanation } = recording;
        recordings.push(recording);
        say(`${file}${trace.about ? `, described as "${printable(trace.about)}"` : ""}\n${stepTable(frames)}\n`);
        if (explanation) say(`${explanation}\n`);
        if (failure) reports.push(describeFinding({ trace, failure }, file, target));
      }
    } finally {
      await opened?.close();
    }
    for (const note of opened?.notes ?? []) say(note);
    if (html !== undefined) {
      await writePage(html, recordings);
      say(`Wrote ${resolve(html)}`);
    }
    const unjudged = recordings.flatMap((recording) => recording.unjudged ?? []);
    const verdict: Verdict = reports.length > 0 ? "broken" : unjudged.length > 0 ? "unjudged" : "holds";
    if (json) console.log(JSON.stringify({ verdict, holds: verdict === "holds", traces: recordings }));
    else if (verdict === "unjudged") say(describeUnjudged(unjudged).join("\n"));
    else say(verdict === "holds" ? "Every promise held." : reports.join("\n\n"));
    process.exitCode = EXIT[verdict];
  });

async function writePage(file: string, recordings: readonly Recording[]): Promise<void> {
  const page = await renderPage(recordings);
  try {
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, page);
  } catch (error) {
    throw new UsageError(`${file}: the page cannot be written: ${(error as Error).message}`);
  }
}
