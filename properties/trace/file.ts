import { mkdir, readFile, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { UsageError } from "../cli/exit.js";
import { parseTrace } from "./parse.js";
import { TRACE_LIMITS, type Trace } from "./schema.js";

/** Reads a trace saved as UTF-8 JSON. Anything wrong with the file is a `UsageError` that names it. */
export async function loadTrace(file: string): Promise<Trace> {
  let data: unknown;
  try {
    if ((await stat(file)).size > TRACE_LIMITS.fileBytes) {
      throw new Error(`a trace file may hold at most ${TRACE_LIMITS.fileBytes} bytes`);
    }
    // The decoder drops a byte order mark, and refuses UTF-16.
    data = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(await readFile(file)));
  } catch (error) {
    throw new UsageError(`${file}: cannot be read as UTF-8 JSON: ${(error as Error).message}`);
  }
  return parseTrace(data, file);
}

/** JSON with one step a line, so that traces read and diff well. */
export function formatTrace({ steps, ...head }: Trace): string {
  const fields = Object.entries(head).filter(([, value]) => value !== undefined);
  const lines = fields.map(([name, value]) => `  "${name}": ${JSON.stringify(value)},`);
  const stepLines = steps.map((step) => `    ${JSON.stringify(step)}`).join(",\n");
  return ["{", ...lines, '  "steps": [', stepLines, "  ]", "}", ""].join("\n");
}

export async function saveTrace(file: string, trace: Trace): Promise<void> {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, formatTrace(trace));
}
