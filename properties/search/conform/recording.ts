// Reads what recorder/record writes. README.md describes the format.
import { z } from "zod";
import { UsageError } from "../../common/exit.js";
import { readTextFile } from "../../common/text-file.js";

const MOST_FILE_BYTES = 256 * 2 ** 20;
/** A replay takes time in proportion to steps times messages. */
const MOST_STEPS = 50_000;

const whole = z.int().min(0);
const messages = z.string().regex(/^(\d+r?i?( \d+r?i?)*)?$/, 'expected ids with flags, such as "4ri 5r 6 7i"');

const step = <Op extends string, Shape extends z.ZodRawShape>(op: Op, shape: Shape) =>
  z.object({
    op: z.literal(op),
    ...shape,
    q4: messages,
    q3: messages,
    delta: z.tuple([whole.nullable(), whole, whole.nullable()]),
    q2: messages,
    q1: messages,
    pending: messages,
    storeReads: whole,
    indexReads: whole,
  });

const recordingSchema = z.object({
  config: z.object({ segmentSize: z.int().min(1) }),
  steps: z
    .array(
      z.discriminatedUnion("op", [
        step("publish", { id: whole, persistent: z.boolean() }),
        step("fetch", { id: whole.nullable(), redelivered: z.boolean().optional() }).refine(
          ({ id, redelivered }) => id === null || redelivered !== undefined,
          { path: ["redelivered"], error: "a fetch that delivers must give this flag" },
        ),
        step("ack", { ids: z.array(whole) }),
        step("requeue", { ids: z.array(whole) }),
        step("squeeze", { acksPaged: whole, alphasPaged: whole, rolled: whole }),
        step("purge", { count: whole }),
        step("restart", {}),
        step("crash", {}),
      ]),
    )
    .min(1)
    .max(MOST_STEPS),
});

export type Recording = z.infer<typeof recordingSchema> & { readonly line: number };
export type RecordedStep = Recording["steps"][number];

/** Anything wrong with the file is a `UsageError` that names the line, the step and the field. */
export async function loadRecordings(file: string): Promise<Recording[]> {
  const text = await readTextFile(file, MOST_FILE_BYTES);
  const recordings = text
    .split("\n")
    .flatMap((json, at) => (json.trim() === "" ? [] : [parseLine(json, file, at + 1)]));
  if (recordings.length === 0) throw new UsageError(`${file}: holds no recording`);
  return recordings;
}

function parseLine(json: string, file: string, line: number): Recording {
  let data: unknown;
  try {
    data = JSON.parse(json);
  } catch (error) {
    throw new UsageError(`${file}, line ${line}: expected one JSON recording a line: ${(error as Error).message}`);
  }
  const parsed = recordingSchema.safeParse(data);
  if (parsed.success) return { ...parsed.data, line };
  const { path, message } = parsed.error.issues[0] as z.core.$ZodIssue;
  const [, index, ...inStep] = path;
  const [where, field] = typeof index === "number" ? [`, step ${index + 1}`, inStep] : ["", path];
  throw new UsageError(
    `${file}, line ${line}${where}${field.length > 0 ? `, field ${field.join(".")}` : ""}: ${message}`,
  );
}
