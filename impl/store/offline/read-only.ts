import { Directory } from "../../files/directory.js";
import type { Disk } from "../../files/disk.js";
import { Failures } from "../../files/failures.js";

/** A directory that takes no lock, and opens files only to read them. */
export function readOnlyDirectory(disk: Disk, path: string): Directory {
  return new Directory({ disk, path, failures: new Failures(), ownership: undefined, queue: 0, lastNumber: 0 });
}
