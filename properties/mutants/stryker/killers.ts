// Which check killed which mutant, in this run and earlier ones. It only orders the checks: no verdict is reused.
import { createHash } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, relative } from "node:path";

export interface Mutant {
  readonly id: string;
  readonly fileName: string;
  readonly replacement: string;
  readonly location: Record<"start" | "end", { readonly line: number; readonly column: number }>;
}

type Row = [file: string, check: string, fingerprints: string];

/** The kills that a short search would miss. */
const KEPT = "properties/mutants/stryker/killers.tsv";
/** Every other kill so far, in the same form. The sandbox is two levels below the checkout. */
const FOUND = "../../reports/mutation/killers.tsv";

function fileOf({ fileName }: Mutant): string {
  return relative("../..", fileName).replaceAll("\\", "/");
}

/** By its text and not its number, so that it outlives an edit elsewhere in the file. */
function fingerprintOf({ fileName, replacement, location: { start, end } }: Mutant): string {
  const line = readFileSync(fileName, "utf8").split("\n")[start.line] ?? "";
  const change = `${line.trim()} @${start.column - line.search(/\S/)}-${end.column} ${replacement}`;
  return createHash("sha1").update(change).digest("hex").slice(0, 6);
}

export class Killers {
  /** The newest first. */
  private readonly rows: Row[];

  constructor() {
    mkdirSync(dirname(FOUND), { recursive: true });
    const text = readFileSync(KEPT, "utf8") + readFileSync(FOUND, { encoding: "utf8", flag: "a+" });
    this.rows = text
      .split("\n")
      .map((line) => line.split("\t") as Row)
      .reverse();
  }

  /** The checks that have killed this mutant, and those that have killed any in its file. */
  of(mutant: Mutant): { own: string[]; neighbours: string[] } {
    const [path, fingerprint] = [fileOf(mutant), fingerprintOf(mutant)];
    const inFile = this.rows.filter(([file]) => file === path);
    const checksOf = (rows: Row[]): string[] => [...new Set(rows.map(([, check]) => check))];
    return {
      own: checksOf(inFile.filter(([, , killed]) => killed.includes(fingerprint))),
      neighbours: checksOf(inFile),
    };
  }

  add(mutant: Mutant, check: string): void {
    if (this.of(mutant).own.includes(check)) return;
    const row: Row = [fileOf(mutant), check, fingerprintOf(mutant)];
    this.rows.unshift(row);
    appendFileSync(FOUND, `${row.join("\t")}\n`);
  }
}
