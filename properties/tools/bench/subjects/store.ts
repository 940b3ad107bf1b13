/** What is timed. Every subject makes each window durable before it starts on the next. */
export interface Store {
  publish(windows: Iterable<Buffer[]>): Promise<void>;
  /** Hands over every message, oldest first, and removes each window durably. */
  drain(window: number, take: (body: Buffer) => void): Promise<void>;
  close(): Promise<void>;
}

export interface Site {
  readonly directory: string;
  /** Of each body, so that a subject can be tuned for it. */
  readonly size: number;
  readonly amqpUrl?: string | undefined;
}

export type OpenStore = (site: Site) => Promise<Store>;
