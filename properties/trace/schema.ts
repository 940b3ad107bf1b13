import { z } from "zod";
import { DAMAGE_KINDS, FAULT_KINDS, FILLERS, PATTERNS } from "../disk/index.js";

const GIB = 2 ** 30;
export const LONGEST_MS: number = 100 * 365 * 24 * 3600 * 1000;

/** What a trace may ask for. Far past anything generated, yet small enough that a typo cannot exhaust the machine. */
export const TRACE_LIMITS = {
  fileBytes: 64 * 2 ** 20,
  steps: 100_000,
  messages: 2 ** 21,
  publishedBytes: GIB,
} as const;

const whole = (least: number, most: number = Number.MAX_SAFE_INTEGER) => z.int().min(least).max(most);
const count = whole(1, TRACE_LIMITS.messages);
const size = whole(0, GIB);

/** `record` bodies are copies of bytes that the engine last wrote, so they look like its own records. */
const FILLS = ["random", "zeros", "ones", "text", "record"] as const;
const CRASH_CAUSES = ["power", "kill"] as const;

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
/** The waits that share a signal are aborted together. */
const waiting = { sharesSignal: z.boolean().optional(), ...call };
const message = {
  persistent: z.boolean().optional(),
  fill: z.enum(FILLS).optional(),
  /** Publishes a string that repeats this, in place of any `fill`. It may hold lone surrogates. */
  text: z.string().min(1).max(100).optional(),
  /** How bytes are handed over: alone in their memory, or as a view into plain, shared or another realm's memory. */
  view: z.enum(["whole", "offset", "shared", "foreign"]).optional(),
  /** Names and values. */
  headers: z
    .array(z.tuple([z.string().max(1000), z.string().max(1000)]))
    .max(100)
    .optional(),
  /** Adds a header that repeats `text`, to bring the headers' JSON to about this many bytes. */
  headerBytes: whole(0, 2 ** 17).optional(),
  delayMs: whole(0, LONGEST_MS).optional(),
  ttlMs: whole(1, LONGEST_MS).optional(),
  ...call,
};
/** `count` unacked messages: the `nth` oldest, modulo their number, then every `stride`th after it. */
const selection = {
  nth: whole(0).optional(),
  count: count.optional(),
  stride: count.optional(),
  /** Counts from the newest. */
  newest: z.boolean().optional(),
  /** The order of the ids in the call. */
  order: z.enum(["reversed", "shuffled"]).optional(),
};
const pattern = z.enum(PATTERNS).optional();
const failure = {
  /** Decides what the crash loses. Each crash has its own, so that deleting another step does not change it. */
  seed: whole(0).optional(),
  by: z.enum(CRASH_CAUSES).optional(),
  /** Pins what a power loss spares of the unsynced changes. The seed draws the rest. */
  survival: z
    .strictObject({ sectors: pattern, lengths: pattern, names: pattern, filler: z.enum(FILLERS).optional() })
    .optional(),
};

const step = <Op extends string, Shape extends z.ZodRawShape>(op: Op, shape: Shape) =>
  z.strictObject({ op: z.literal(op), ...shape });

export const stepSchema = z.discriminatedUnion("op", [
  step("publish", { size, ...message }),
  // `count` bodies, whose sizes cycle through `sizes`.
  step("publishBatch", { sizes: z.array(size).min(1), count: whole(0, TRACE_LIMITS.messages).optional(), ...message }),
  step("fetch", call),
  /** With `waitMs`, on an empty queue, it goes on waiting while later steps run. */
  step("fetchBatch", {
    max: count,
    maxBytes: whole(0).optional(),
    waitMs: whole(0, LONGEST_MS).optional(),
    ...waiting,
  }),
  /** A consumer that takes `count` messages, waiting for them while later steps run, then leaves its loop. */
  step("consume", { count, ...waiting }),
  /** Aborts the `nth` waiting fetch or consumer. */
  step("abort", { nth: whole(0).optional(), ...call }),
  step("ack", { ...selection, ...call }),
  step("requeue", { ...selection, delayMs: whole(0, LONGEST_MS).optional(), ...call }),
  step("bury", { ...selection, reason: z.string().max(10_000).optional(), ...call }),
  /** Selects among the dead messages. With `all`, it gives no ids. */
  step("revive", { ...selection, all: z.boolean().optional(), ...call }),
  /** Goes through all the messages in one state. Default "ready". */
  step("browse", { from: z.enum(["ready", "delayed", "dead"]).optional(), ...call }),
  /** Makes the wall clock jump, though not out of the years 1972 to 2109. Timers are not affected. */
  step("clock", { jumpMs: whole(-LONGEST_MS, LONGEST_MS), ...call }),
  /** Sets the memory limit to `bytes`, plus `percent` of the memory now held. */
  step("squeeze", { bytes: whole(0), percent: whole(0, 1000).optional(), ...call }),
  step("purge", call),
  step("flush", call),
  /** Fetches and acks until no message is ready. */
  step("drain", {}),
  /** Moves the engine's clock on. With `await: false`, the work of the timers that fall due is left in flight. */
  step("wait", { ms: whole(0, LONGEST_MS), ...call }),
  /**
   * Lets `after` more disk operations start, and holds the next back until a step is awaited and nothing else can move,
   * and then `forMs` longer.
   */
  step("stall", { after: whole(0).optional(), forMs: whole(0, 60_000).optional() }),
  /** Awaits the `nth` kind of call that changes nothing, in a loop, until the event loop has had a turn. */
  step("poll", { nth: whole(0).optional() }),
  /** Lets up to this many disk operations finish, and leaves the rest in flight. */
  step("advance", { operations: count }),
  /** A clean close and a reopen. `options` replace those that they name. */
  step("restart", { options: optionsSchema.optional() }),
  /**
   * Strikes at once, or with `after` once that many more disk operations have finished, in whichever step that is.
   * Each entry of `again` is armed when the one before it strikes, so that it can hit the recovery.
   */
  step("crash", {
    ...failure,
    after: whole(0).optional(),
    again: z
      .array(z.strictObject({ ...failure, after: whole(0) }))
      .max(100)
      .optional(),
    options: optionsSchema.optional(),
    /** Without `after`: strikes this many times, each once the queue is open again. */
    times: whole(1, 1000).optional(),
    /** Also writes what the crash left to a real directory, and opens it there. */
    realCopy: z.boolean().optional(),
    /** Then flips a bit, as `damage` does. Skipped in a trace that has met a fault. */
    flip: z.strictObject({ file: whole(0), at: whole(0).optional(), bit: whole(0, 7).optional() }).optional(),
  }),
  /** Lets `after` disk operations pass, then strikes the next `times` that it applies to. */
  step("fault", {
    kind: z.enum(FAULT_KINDS),
    after: whole(0).optional(),
    times: whole(1).optional(),
    seed: whole(0).optional(),
    roomBytes: whole(0).optional(),
    refusesWhole: z.boolean().optional(),
    quota: z.boolean().optional(),
  }),
  /** Disarms every fault, and gives a full disk room again. */
  step("heal", {}),
  /** Closes the queue, damages its `file`th file (by name) at byte `at`, both modulo, and reopens it. */
  step("damage", {
    kind: z.enum(DAMAGE_KINDS),
    file: whole(0),
    at: whole(0).optional(),
    bit: whole(0, 7).optional(),
    bytes: whole(1).optional(),
  }),
  /** Runs each command that works on a queue's files, on a copy of what a crash would leave. Skipped after a fault. */
  step("examine", { ...failure, ...selection }),
  /** A second opener, which must be refused. */
  step("openAgain", {}),
  /** A call with a bad argument or an unknown delivery, which must be refused whole. `retries` picks from a second list. */
  step("misuse", { nth: whole(0).optional(), retries: z.boolean().optional() }),
]);

export const traceSchema = z.strictObject({
  version: z.literal(1),
  about: z.string().max(10_000).optional(),
  /** Seeds the bodies, and the order in which the simulated disk finishes operations. */
  seed: whole(0).optional(),
  /** Default: a real temporary directory, unless a step needs the simulated disk. */
  disk: z.enum(["real", "simulated"]).optional(),
  /** How long each operation of the simulated disk takes, so that timers fire among them. Default 0. */
  latencyMs: whole(0, 1000).optional(),
  /**
   * With any of these no model runs. "heap" weighs the real heap after each flush. "leak" plays `crowd` once, then repeats
   * the steps and watches the heap. "growth" plays `crowd` N times and then the steps N times, and compares the work for several N.
   */
  check: z.enum(["heap", "leak", "growth"]).optional(),
  crowd: z.array(stepSchema).max(100).optional(),
  /** The name of the target's file. Such a trace does not replay on the engine. */
  target: z.string().max(1000).optional(),
  /** For a target: what the file system promises. Default "posix". */
  fs: z.enum(["posix", "ext4"]).optional(),
  /** For a target: waivers in addition to its own. */
  waives: z.array(z.string().max(100)).max(100).optional(),
  options: optionsSchema.optional(),
  steps: z.array(stepSchema).max(TRACE_LIMITS.steps),
});

export type Trace = z.infer<typeof traceSchema>;
export type TraceOptions = z.infer<typeof optionsSchema>;
export type Step = z.infer<typeof stepSchema>;
export type Op = Step["op"];
export type StepOf<Name extends Op> = Extract<Step, { op: Name }>;
export type Fill = (typeof FILLS)[number];
