export type Take = (body: Buffer) => void;

/** Moves messages a window at a time, and makes each window durable before it starts on the next. */
export interface Store {
  publish(windows: Iterable<Buffer[]>): Promise<void>;
  /** For each window, takes and removes as many of the oldest messages, and publishes it, in one transaction. */
  steady?(windows: Iterable<Buffer[]>, take: Take): Promise<void>;
  /** Hands over every message, oldest first, and removes it. */
  drain(window: number, take: Take): Promise<void>;
  close(): Promise<void>;
}

export type Headers = Record<string, string>;

/** What a library without headers stores as a job's data. */
export type JobData = string | { readonly body: string; readonly headers: Headers };
export type Done = (body: string, headers?: Headers) => void;

export function toJobData(body: string, headers: Headers | undefined): JobData {
  return headers ? { body, headers } : body;
}

export function fromJobData(data: JobData): Parameters<Done> {
  return typeof data === "string" ? [data] : [data.body, data.headers];
}

/** Moves one message a call, for many clients at once. */
export interface JobQueue {
  /** Resolves once the message is durable. */
  publish(body: string, headers?: Headers): Promise<unknown>;
  /** Starts consumers, which run until `close`. Each calls `done` for a message once its ack is durable. */
  consume(consumers: number, done: Done): void;
  /** For consumers that call `done` sooner than that: stops them, and resolves once their acks are durable. */
  settle?(): Promise<void>;
  close(): Promise<void>;
}

/** The workloads of a `JobQueue`. */
export const JOB_KINDS = ["clients", "work", "work-headers"] as const;

export interface Workload {
  /** `cold` is a drain whose files were dropped from the page cache. */
  readonly kind: "publish" | "steady" | "drain" | "cold" | (typeof JOB_KINDS)[number];
  /** Bytes in each body. */
  readonly size: number;
  /** The most messages that can share a sync. For a job queue, the number of producers, and of consumers. */
  readonly window: number;
}

export function movesJobs({ kind }: Workload): boolean {
  return JOB_KINDS.some((jobKind) => jobKind === kind);
}

export interface Site extends Workload {
  readonly directory: string;
  readonly amqpUrl?: string | undefined;
}
