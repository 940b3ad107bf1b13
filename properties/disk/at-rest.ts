import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { flipBit } from "./handle.js";
import type { SimulatedMachine } from "./machine.js";

export const DAMAGE_KINDS = ["flip", "truncate", "zero", "delete"] as const;

export interface Damage {
  readonly kind: (typeof DAMAGE_KINDS)[number];
  /** The byte where it starts, modulo the file's length. Default 0. */
  readonly at?: number | undefined;
  /** For `flip`: which bit of that byte, from 0 to 7. Default 0. */
  readonly bit?: number | undefined;
  /** For `zero`. Default: to the end of the file. */
  readonly bytes?: number | undefined;
}

/** Damages a file both on the disk and in the cache. */
export function damageFile(machine: SimulatedMachine, path: string, damage: Damage): void {
  const content = machine.readFile(path);
  const at = (damage.at ?? 0) % Math.max(content.length, 1);
  if (damage.kind === "flip") flipBit(content, at * 8 + (damage.bit ?? 0));
  if (damage.kind === "zero") content.subarray(at).subarray(0, damage.bytes).fill(0);
  if (damage.kind === "delete") machine.replaceFile(path, undefined);
  else machine.replaceFile(path, damage.kind === "truncate" ? content.subarray(0, at) : content);
}

/** Writes the files under a simulated directory to a real one. */
export async function exportDirectory(machine: SimulatedMachine, simulated: string, real: string): Promise<void> {
  for (const { path } of machine.files()) {
    if (!path.startsWith(posix.join(simulated, "/"))) continue;
    const target = join(real, posix.relative(simulated, path));
    await mkdir(dirname(target), { recursive: true, mode: 0o700 });
    await writeFile(target, machine.readFile(path), { mode: 0o600 });
  }
}
