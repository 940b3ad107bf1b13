// Damage at rest. A refused open destroys nothing if undoing the damage brings every message back.
import { damageFile, type SimulatedMachine } from "../../disk/index.js";
import { FAULTS } from "../../promises/faults.js";
import { Violation } from "../../promises/violation.js";
import type { StepOf } from "../../trace/schema.js";

/** With damage that an earlier open let pass, which messages exist is hidden. It cannot be undone, so the trace ends. */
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

  /** Once an open has refused it. */
  undo(wasTorn: boolean): void {
    const left = this.content();
    if (left && this.harmed && !left.equals(this.harmed)) {
      if (!wasTorn)
        throw new Violation(FAULTS.destroysNothing, `the damaged ${this.path} is left as it was`, "it is changed");
      // The open may have cut off what a crash tore. If it cut more, the messages are missed once the bit is back.
      const at = (this.damage.at ?? 0) % this.intact.length;
      if (at < left.length) damageFile(this.machine, this.path, { ...this.damage, at });
      return;
    }
    // If the open deleted the file, it must have had no need of it.
    if (left || !this.harmed) this.machine.replaceFile(this.path, this.intact);
  }

  private content(): Buffer | undefined {
    const exists = this.machine.files().some(({ path }) => path === this.path);
    return exists ? this.machine.readFile(this.path) : undefined;
  }
}
