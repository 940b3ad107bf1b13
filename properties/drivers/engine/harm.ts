// Damages a closed file, and can undo that. An open that refuses the damage must leave every message recoverable.
import { damageFile, type SimulatedMachine } from "../../disk/index.js";
import { FAULTS } from "../../promises/faults.js";
import { Violation } from "../../promises/violation.js";
import type { StepOf } from "../../trace/schema.js";

/**
 * Ends the trace with no failure: the queue refused damage that an earlier open had let pass, so it cannot be undone.
 */
export class Refused extends Error {}

export class Harm {
  readonly path: string;
  private readonly intact: Buffer;
  private readonly harmed: Buffer | undefined;

  constructor(
    private readonly machine: SimulatedMachine,
    readonly damage: Omit<StepOf<"damage">, "op">,
  ) {
    const files = machine.files();
    this.path = files[damage.file % files.length]?.path as string;
    this.intact = machine.readFile(this.path);
    damageFile(machine, this.path, damage);
    this.harmed = this.content();
  }

  /** Called after an open has refused the damage. */
  undo(wasTorn: boolean): void {
    const left = this.content();
    if (left && this.harmed && !left.equals(this.harmed)) {
      if (!wasTorn)
        throw new Violation(FAULTS.destroysNothing, `the damaged ${this.path} is left as it was`, "it is changed");
      // The open may have cut off a torn write, so only flip the bit back. If it cut off more, the next open will show
      // the loss.
      const at = (this.damage.at ?? 0) % this.intact.length;
      if (at < left.length) damageFile(this.machine, this.path, { ...this.damage, at });
      return;
    }
    // A file that the open deleted is not restored: the queue must be able to do without it.
    if (left || !this.harmed) this.machine.replaceFile(this.path, this.intact);
  }

  private content(): Buffer | undefined {
    const exists = this.machine.files().some(({ path }) => path === this.path);
    return exists ? this.machine.readFile(this.path) : undefined;
  }
}
