import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { UsageError } from "../common/exit.js";
import { readTextFile } from "../common/text-file.js";
import { parseTrace } from "./parse.js";
import { TRACE_LIMITS, type Trace } from "./schema.js";

/** Reads a trace saved as UTF-8 JSON. Anything wrong with the file is a `UsageError` that names it. */
export async function loadTrace(file: string): Promise<Trace> {
  const text = await readTextFile(file, TRACE_LIMITS.fileBytes);
  let data: unknown;
  try {
    data = JSON.parse(text);
  } catch (error) {
    throw new UsageError(`${file}: is not JSON: ${(error as Error).message}`);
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
