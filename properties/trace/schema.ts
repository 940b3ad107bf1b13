import { z } from "zod";

const GIB = 2 ** 30;

/** What a trace may ask for. Far past anything generated, yet small enough that a typo cannot exhaust the machine. */
export const TRACE_LIMITS = {
  fileBytes: 64 * 2 ** 20,
  steps: 200_000,
  messages: 2_000_000,
  publishedBytes: 2 * GIB,
} as const;

const whole = (least: number, most: number = Number.MAX_SAFE_INTEGER) => z.int().min(least).max(most);
const count = whole(1, TRACE_LIMITS.messages);
const size = whole(0, GIB);

/** `record` bodies are copies of bytes that the engine last wrote, so they look like its own framing. */
export const FILLS = ["random", "zeros", "ones", "text", "record"] as const;
export const CRASH_CAUSES = ["power", "kill"] as const;
export const FAULT_KINDS = ["write", "sync", "read", "shortWrite", "shortRead", "openFiles"] as const;
export const DAMAGE_KINDS = ["flip", "zero", "truncate", "delete"] as const;

const optionsSchema = z.strictObject({
  memoryLimit: whole(0).optional(),
  diskLimit: whole(4096).optional(),
  maxMessageBytes: whole(1, GIB).optional(),
  readAheadBytes: whole(0, GIB).optional(),
  pageEntries: whole(1, 2 ** 20).optional(),
  segmentBytes: whole(1024, GIB).optional(),
});

/** With `await: false` the next step starts while this call is still in flight. */
const call = { await: z.boolean().optional() };
const message = { persistent: z.boolean().optional(), fill: z.enum(FILLS).optional(), ...call };
/** `count` unacked messages: the `nth` oldest, modulo their number, then every `stride`th after it. */
const selection = { nth: whole(0).optional(), count: count.optional(), stride: count.optional() };
const failure = {
  /** Draws the damage. Each crash has its own, so that deleting another step does not change it. */
  seed: whole(0).optional(),
  by: z.enum(CRASH_CAUSES).optional(),
};

const step = <Op extends string, Shape extends z.ZodRawShape>(op: Op, shape: Shape) =>
  z.strictObject({ op: z.literal(op), ...shape });

export const stepSchema = z.discriminatedUnion("op", [
  step("publish", { size, ...message }),
  /** `count` bodies, whose sizes cycle through `sizes`. */
  step("publishBatch", { sizes: z.array(size).min(1), count: whole(0, TRACE_LIMITS.messages).optional(), ...message }),
  step("fetch", call),
  /** With `waitMs`, on an empty queue, it goes on waiting while later steps run. */
  step("fetchBatch", { max: count, maxBytes: whole(0).optional(), waitMs: whole(0, GIB).optional(), ...call }),
  /** A consumer that takes `count` messages, waiting for them while later steps run, then leaves its loop. */
  step("consume", { count }),
  /** Aborts the `nth` waiting fetch or consumer. */
  step("abort", { nth: whole(0).optional() }),
  step("ack", selection),
  step("requeue", { ...selection, ...call }),
  step("squeeze", { bytes: whole(0), ...call }),
  step("purge", call),
  step("flush", call),
  /** Fetches and acks until no message is ready. */
  step("drain", {}),
  /** Moves the engine's clock on. */
  step("wait", { ms: whole(0, GIB) }),
  /** A clean close and a reopen. `options` replace those that they name. */
  step("restart", { options: optionsSchema.optional() }),
  /**
   * Strikes at once, or with `after` once that many more disk operations have finished, in whichever step that is.
   * Each entry of `again` strikes the recovery that follows.
   */
  step("crash", {
    ...failure,
    after: whole(0).optional(),
    again: z
      .array(z.strictObject({ ...failure, after: whole(0) }))
      .max(100)
      .optional(),
    options: optionsSchema.optional(),
  }),
  /** Lets `after` disk operations of the kind pass, then fails the next `times`. */
  step("fault", { kind: z.enum(FAULT_KINDS), after: whole(0).optional(), times: count.optional() }),
  /** Leaves the disk `bytes` of free space; without `bytes`, as much as it needs. */
  step("space", { bytes: whole(0).optional() }),
  /** Closes the queue, damages its `file`th file (by name) at byte `at`, both modulo, and reopens it. */
  step("damage", { kind: z.enum(DAMAGE_KINDS), file: whole(0), at: whole(0).optional(), bytes: count.optional() }),
  /** A second opener, which must be refused. */
  step("openAgain", {}),
  /** A call with a bad argument or an unknown delivery, which must be refused whole. */
  step("misuse", { nth: whole(0).optional() }),
]);

export const traceSchema = z.strictObject({
  version: z.literal(1),
  about: z.string().max(10_000).optional(),
  /** Draws bodies, and the order in which the simulated disk finishes operations. */
  seed: whole(0).optional(),
  /** Default: a real temporary directory, unless a step needs the simulated disk. */
  disk: z.enum(["real", "simulated"]).optional(),
  options: optionsSchema.optional(),
  steps: z.array(stepSchema).max(TRACE_LIMITS.steps),
});

export type Trace = z.infer<typeof traceSchema>;
export type TraceOptions = z.infer<typeof optionsSchema>;
export type Step = z.infer<typeof stepSchema>;
export type Op = Step["op"];
export type StepOf<Name extends Op> = Extract<Step, { op: Name }>;
export type Fill = (typeof FILLS)[number];
