import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { type Server, startServer } from "../../../drivers/target/server.js";

export interface RedisSettings {
  readonly appendfsync: "always" | "no";
  /** First runs the repair that Redis asks of an operator when it refuses its log. */
  readonly repairs?: boolean;
}

/** For ioredis: a call rejects once the server is gone, and a server that is loading is soon asked again. */
export const IMPATIENT = { retryStrategy: () => null, maxLoadingRetryTime: 5 };

export function startRedis(dir: string, { appendfsync, repairs }: RedisSettings): Promise<Server> {
  const manifest = join(dir, "appendonlydir", "appendonly.aof.manifest");
  if (repairs) spawnSync("redis-check-aof", ["--fix", manifest], { input: "y\n" });
  const durably = ["--dir", dir, "--appendonly", "yes", "--appendfsync", appendfsync, "--save", ""];
  return startServer(({ host, port }) => ["redis-server", "--bind", host, "--port", port, ...durably]);
}
