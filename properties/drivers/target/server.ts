import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { accepts, freePort, LOOPBACK } from "../process/loopback.js";

const RETRY_MS = 2;
// A write past the limit on file size must fail, as on a full disk, and not end the server.
const IGNORING_LIMIT = 'trap "" XFSZ; exec "$@"';

export interface Server {
  readonly host: string;
  readonly port: number;
  /** Sends the signal, by default SIGTERM, and resolves once the server has exited. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

export interface ServerOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
}

/**
 * For a target's `open`. Starts a program on a free port, and resolves once it accepts connections. The program must
 * stay in the foreground: it is then recorded, killed and cleaned up with the target, and its output is the target's.
 */
export async function startServer(
  commandFor: (address: { host: string; port: number }) => readonly (string | number)[],
  options: ServerOptions = {},
): Promise<Server> {
  const address = { host: LOOPBACK, port: await freePort() };
  const command = commandFor(address).map(String);
  const child = spawn("/bin/sh", ["-c", IGNORING_LIMIT, "server", ...command], { ...options, stdio: [0, 1, 2] });
  const exited = once(child, "exit");
  while (!(await accepts(address.port))) {
    const end = child.exitCode ?? child.signalCode;
    if (end !== null) throw new Error(`${command[0]} ended (${end}) before it listened on port ${address.port}.`);
    await sleep(RETRY_MS);
  }
  return {
    ...address,
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}
