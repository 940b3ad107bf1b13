// Fakes a reboot. Some stores trust their unsynced data unless the kernel's boot id has changed, as after a power loss.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";

const BOOT_ID = "/proc/sys/kernel/random/boot_id";
const AS_LOGGED = Buffer.from(BOOT_ID).toString("hex").replace(/../g, "\\x$&");

/** Whether a log of strace's shows a read of the boot id. */
export const readsBootId = (log: string): boolean => log.includes(AS_LOGGED);

/**
 * The start of a command line that runs a program in a mount namespace of its own, with a new boot id that is kept in
 * `file`. Undefined if this machine allows no such namespace.
 */
export function newBootCommand(file: string): string[] | undefined {
  writeFileSync(file, `${randomUUID()}\n`);
  const args = ["--map-root-user", "--mount", "/bin/sh", "-c", `mount --bind "$0" ${BOOT_ID} && exec "$@"`, file];
  return spawnSync("unshare", [...args, "true"]).status === 0 ? ["unshare", ...args] : undefined;
}
