// A full disk for any program, with no root: past the limit on file size, a write is cut short and the next one fails.
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import type { Unjudged } from "../../subject.js";

/** Applies to a process and all its descendants. */
export function limitFileSize(pid: number, bytes: number | "unlimited"): void {
  for (const each of familyOf(pid)) spawnSync("prlimit", [`--pid=${each}`, `--fsize=${bytes}:`]);
}

export function whyNoFileLimit(): Unjudged | undefined {
  if (spawnSync("prlimit", ["--fsize=0:", "/bin/sh", "-c", ":"]).status === 0) return undefined;
  return {
    reason: "A full disk and failed writes were not tried: prlimit is missing, or does not work here.",
    wayOut: 'Install util-linux (Linux only), or add "ioFaults" to the target\'s `waives`.',
  };
}

function familyOf(pid: number): number[] {
  const processes = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const parents = processes.map((name) => [Number(name), parentOf(name)] as const);
  const family = [pid];
  for (const member of family) for (const [child, parent] of parents) if (parent === member) family.push(child);
  return family;
}

function parentOf(pid: string): number | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    return Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
  } catch {
    // It has ended since the listing.
    return undefined;
  }
}
