import { spawnSync } from "node:child_process";
import { FOLLOWED_CALLS } from "../../../disk/recorded/feed.js";
import type { Unjudged } from "../../subject.js";

/** Fails `times` syncs in each thread, once `after` have passed there. Each of `calls` is counted apart. */
export interface SyncFault {
  readonly calls: readonly string[];
  readonly after: number;
  readonly times: number;
}

/** A sync lasts at least this long, so that other calls can come while it runs, however quick the disk. */
const SYNC_MICROSECONDS = 500;
const LONGEST_WRITE_BYTES = 2 ** 28;
const LAST_COUNTED_CALL = 65_534;

/** The start of a command line that records a program's calls on files. */
export function straceCommand(log: string, fault?: SyncFault): string[] {
  const count = (calls: number): number => Math.min(calls, LAST_COUNTED_CALL);
  const onSync = fault
    ? `${fault.calls.join()}:error=EIO:when=${count(fault.after + 1)}..${count(fault.after + fault.times)}`
    : `fsync,fdatasync:delay_exit=${SYNC_MICROSECONDS}`;
  return [
    ...["strace", "-f", "--seccomp-bpf", "-qq", "-y", "-xx", "-s", String(LONGEST_WRITE_BYTES), "-o", log],
    // The `?` makes strace ignore a call that this architecture lacks.
    `--trace=${[...FOLLOWED_CALLS, "io_uring_setup"].map((name) => `?${name}`).join()}`,
    "--raw=read,readv",
    "--signal=none",
    // strace cannot see I/O that goes through io_uring. If setting it up fails, programs fall back on plain calls.
    "--inject=?io_uring_setup:error=ENOSYS",
    `--inject=${onSync}`,
    "--",
  ];
}

/** Why system calls cannot be recorded here, if they cannot. */
export function whyNoStrace(): Unjudged | undefined {
  const [program = "", ...args] = [...straceCommand("/dev/null"), "/bin/sh", "-c", ":"];
  const { error, status, stderr } = spawnSync(program, args, { encoding: "utf8" });
  if (status === 0) return undefined;
  const reason = "Power loss and failed syncs were not tried";
  const waive = 'add "powerLoss" and "ioFaults" to the target\'s `waives`';
  if (error) {
    const wayOut = `Install it (Linux only), as with \`sudo apt-get install strace\`, or ${waive}.`;
    return { reason: `${reason}: strace is not installed.`, wayOut };
  }
  return {
    reason: `${reason}: strace does not work here. ${stderr.trim().split("\n")[0]}`,
    wayOut: `Use strace 5.8 or later where ptrace is allowed (in Docker, \`--cap-add SYS_PTRACE\`), or ${waive}.`,
  };
}
