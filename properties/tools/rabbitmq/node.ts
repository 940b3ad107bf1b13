import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { UsageError } from "../../common/exit.js";
import { accepts, freePort, LOOPBACK } from "../../drivers/process/loopback.js";
import { type Tethered, tether } from "../../drivers/process/tether.js";

/** A RabbitMQ node whose one socket is AMQP on loopback, and which keeps everything in one directory. */
export interface RabbitNode {
  readonly url: string;
  readonly port: number;
  /** A clean shutdown. Like `kill`, it resolves when no process is left, and is safe to call twice. */
  stop(): Promise<void>;
  /** SIGKILL. */
  kill(): Promise<void>;
}

// Debian's wrapper in /usr/sbin switches to the system's own user and settings; this script does not.
export const RABBIT_SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server";
const BOOT_TIMEOUT_MS = 120_000;
const NODE_NAME = "varq@localhost";

const ERLANG_FLAGS = [
  // A lone node needs no distribution. Left to name itself, RabbitMQ would start an epmd that stays for ever,
  // and test its distribution port by listening on every interface. It still asks for that port's number.
  `-sname ${NODE_NAME} -dist_listen false -start_epmd false -erl_epmd_port 1`,
  "-kernel inet_dist_use_interface {127,0,0,1}",
  // Idle schedulers would spin, and take the cores from the client.
  "+sbwt none +sbwtdcpu none +sbwtdio none",
];

export interface RabbitOptions {
  /** Default: a free one. */
  readonly port?: number;
  /** More lines for rabbitmq.conf. */
  readonly settings?: string;
}

/** Boots a node. Starting again in the same directory recovers its queues. */
export async function startRabbit(directory: string, options: RabbitOptions = {}): Promise<RabbitNode> {
  if (!existsSync(RABBIT_SERVER))
    throw new UsageError(`${RABBIT_SERVER} is missing. Install Debian's package rabbitmq-server.`);
  const home = resolve(directory);
  const { port = await freePort(), settings = "" } = options;
  await mkdir(home, { recursive: true });
  await writeFile(join(home, "rabbitmq.conf"), `listeners.tcp.default = ${LOOPBACK}:${port}\n${settings}\n`);
  const server = tether([RABBIT_SERVER], home, environment(home));
  try {
    await untilListening(server, port);
  } catch (error) {
    await server.end("SIGKILL");
    throw error;
  }
  return {
    url: `amqp://${LOOPBACK}:${port}`,
    port,
    stop: () => server.end("SIGTERM"),
    kill: () => server.end("SIGKILL"),
  };
}

function environment(home: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    HOME: home,
    LANG: "C.UTF-8",
    // Makes the script exec the VM, so that signals reach it.
    RUNNING_UNDER_SYSTEMD: "true",
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: ERLANG_FLAGS.join(" "),
    // Once a minute RabbitMQ runs a second VM, only so that it starts an epmd. That VM sees these two.
    ERL_FLAGS: "-dist_listen false -start_epmd false",
    ERL_EPMD_ADDRESS: LOOPBACK,
    RABBITMQ_NODENAME: NODE_NAME,
    RABBITMQ_MNESIA_BASE: join(home, "data"),
    RABBITMQ_LOG_BASE: join(home, "log"),
    RABBITMQ_CONF_ENV_FILE: join(home, "rabbitmq-env.conf"),
    RABBITMQ_CONFIG_FILE: join(home, "rabbitmq.conf"),
    RABBITMQ_CONFIG_FILES: join(home, "conf.d"),
    RABBITMQ_ADVANCED_CONFIG_FILE: join(home, "advanced.config"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(home, "enabled_plugins"),
  };
}

async function untilListening(program: Tethered, port: number): Promise<void> {
  const deadline = Date.now() + BOOT_TIMEOUT_MS;
  while (program.running() && Date.now() < deadline) {
    if (await accepts(port)) return;
    await sleep(50);
  }
  throw new Error(`RabbitMQ did not start listening on port ${port}. It printed:\n${program.output()}`);
}
