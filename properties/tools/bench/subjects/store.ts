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

/** Moves one message a call, for many clients at once. */
export interface JobQueue {
  /** Resolves once the message is durable. */
  publish(body: string): Promise<unknown>;
  /** Starts consumers, which run until `close`. Each tells `done` of a message once its ack is durable. */
  consume(consumers: number, done: (body: string) => void): void;
  close(): Promise<void>;
}

export interface Workload {
  /** `cold` is a drain whose files were dropped from the page cache. */
  readonly kind: "publish" | "steady" | "drain" | "cold" | "clients";
  /** Of each body. */
  readonly size: number;
  /** The most messages that can share a sync. For `clients`, the number of producers, and of consumers. */
  readonly window: number;
}

export interface Site extends Workload {
  readonly directory: string;
  readonly amqpUrl?: string | undefined;
}
