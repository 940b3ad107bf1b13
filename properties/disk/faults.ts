export type OperationKind =
  | "open"
  | "read"
  | "write"
  | "sync"
  | "truncate"
  | "size"
  | "close"
  | "rename"
  | "remove"
  | "list"
  | "makeDirectory"
  | "syncDirectory"
  | "lock"
  | "unlock";

/** A call to the disk, as the log holds it. */
export interface Operation {
  readonly kind: OperationKind;
  readonly path: string;
  /** Of a read or a write. */
  readonly position?: number;
  /** Asked for by a read or a write, or left by a truncation. */
  readonly bytes?: number;
  readonly writeThrough?: boolean;
  fault?: FaultKind;
  /** The code that it failed with. */
  error?: string;
}

const STRIKES = {
  /** The capacity falls to what is in use, plus `roomBytes`, and stays there. */
  full: () => true,
  /** `EIO`, after some of the bytes reached the cache. */
  failedWrite: ({ kind }) => kind === "write",
  /** `EIO`. Dirty data is dropped, though reads still see it and the next sync succeeds. */
  failedSync: ({ kind, writeThrough }) => kind === "sync" || kind === "syncDirectory" || writeThrough === true,
  failedRead: ({ kind }) => kind === "read",
  shortWrite: ({ kind }) => kind === "write",
  shortRead: ({ kind }) => kind === "read",
  /** A read gives one wrong bit. The file is unharmed. */
  flippedRead: ({ kind }) => kind === "read",
  /** `ENOSPC` and no effect, even for an overwrite, as on a copy-on-write file system. */
  refusedWrite: ({ kind }) => kind === "write",
  /** `EMFILE`. */
  tooManyFiles: ({ kind }) => kind === "open" || kind === "lock" || kind === "list" || kind === "syncDirectory",
  /** `EIO` and no effect, from a call of any kind. A handle or lock is still released. */
  failedCall: () => true,
} satisfies Record<string, (operation: Operation) => boolean>;

export type FaultKind = keyof typeof STRIKES;
export const FAULT_KINDS = Object.keys(STRIKES) as [FaultKind, ...FaultKind[]];

export interface Fault {
  readonly kind: FaultKind;
  /** Operations of any kind to let pass. The fault strikes the next one that it applies to. Default 0. */
  readonly after?: number | undefined;
  /** How many operations it strikes; may be `Infinity`. Default 1. */
  readonly times?: number | undefined;
  /** Decides how much of a read or write gets through. Default 0. */
  readonly seed?: number | undefined;
  /** For `full`. Default 0. */
  readonly roomBytes?: number | undefined;
  /** For `full`: a write that does not fit is refused outright, not cut short. */
  readonly refusesWhole?: boolean | undefined;
  /** For `full`: the error is that of a quota. */
  readonly quota?: boolean | undefined;
}

export class ArmedFaults {
  private armed: { readonly fault: Fault; toPass: number; toStrike: number }[] = [];

  arm(fault: Fault): void {
    this.armed.push({ fault, toPass: fault.after ?? 0, toStrike: fault.times ?? 1 });
  }

  disarm(): void {
    this.armed = [];
  }

  /** To be called once for each operation. */
  strike(operation: Operation): Fault | undefined {
    let struck: Fault | undefined;
    for (const entry of this.armed) {
      if (entry.toPass-- > 0 || struck || entry.toStrike <= 0 || !STRIKES[entry.fault.kind](operation)) continue;
      entry.toStrike--;
      struck = entry.fault;
    }
    return struck;
  }
}
