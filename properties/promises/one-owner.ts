// A second opener gets LOCKED and changes nothing. The lock dies with its process. Files have mode 0600, and new
// directories 0700.
import { statSync } from "node:fs";
import { basename } from "node:path";
import { hasCode, requireCause } from "./faults.js";
import type { Inspected, Io, Trouble } from "./observation.js";
import { requireEqual, Violation } from "./violation.js";

export const ONE_OWNER = {
  locked: "One owner: a second opener gets LOCKED and changes nothing",
  privateFiles: "One owner: files are private to their owner",
} as const;

/** `io` is all that the disk did meanwhile, which includes the work of the owner's timers. */
export function checkSecondOpen(error: unknown, io: Io, trouble: Trouble): void {
  if (!error) throw new Violation(ONE_OWNER.locked, "LOCKED", "it opened");
  if (!hasCode(error, "LOCKED")) requireCause("taking the lock", error, trouble);
  if (io.timersFired === 0)
    requireEqual(ONE_OWNER.locked, "writes and changes to files", 0, io.writes + io.fileChanges);
}

/** On a real disk. */
export function checkPrivateFiles(machine: Inspected, directory: string): void {
  if (process.platform === "win32") return;
  for (const path of [directory, ...machine.files().map((file) => file.path)]) {
    const mode = (statSync(path).mode & 0o777).toString(8);
    requireEqual(ONE_OWNER.privateFiles, `the mode of ${basename(path)}`, path === directory ? "700" : "600", mode);
  }
}
