/** An error as Node's `fs` gives it: `code` is the POSIX name. */
export class DiskError extends Error {
  constructor(
    readonly code: string,
    path: string,
  ) {
    super(`${code}: simulated disk, '${path}'`);
  }
}

/** An awaited promise will never settle: the machine has nothing left to do, or never falls idle. */
export class Hang extends Error {
  override readonly name = "Hang";
}
