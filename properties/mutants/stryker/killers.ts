// Which check killed which mutant, in this run and earlier ones. It only orders the checks: no verdict is reused.
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { basename, dirname } from "node:path";

export interface Mutant {
  readonly id: string;
  readonly fileName: string;
  readonly replacement: string;
  readonly location: Record<"start" | "end", { readonly line: number; readonly column: number }>;
}

interface Kill {
  readonly file: string;
  readonly change: string;
  readonly check: string;
}

/** From the sandbox, which is two levels below the checkout. */
const PATH = "../../reports/mutation/killers.jsonl";

/** By its text and not its number, so that it outlives an edit elsewhere in the file. */
export function identify({ fileName, replacement, location: { start, end } }: Mutant): Omit<Kill, "check"> {
  const line = readFileSync(fileName, "utf8").split("\n")[start.line] ?? "";
  const change = `${line.trim()} @${start.column - line.search(/\S/)}-${end.column} ${replacement}`;
  return { file: `${basename(dirname(fileName))}/${basename(fileName)}`, change };
}

export class Killers {
  /** The newest first. */
  private readonly kills: Kill[];

  constructor() {
    mkdirSync(dirname(PATH), { recursive: true });
    const lines = readFileSync(PATH, { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1);
    this.kills = lines.map((line) => JSON.parse(line) as Kill).reverse();
  }

  /** The checks that have killed this mutant, and those that have killed any in its file. */
  of(mutant: Mutant): { own: string[]; neighbours: string[] } {
    const { file, change } = identify(mutant);
    const inFile = this.kills.filter((kill) => kill.file === file);
    const checksOf = (kills: Kill[]): string[] => [...new Set(kills.map(({ check }) => check))];
    return { own: checksOf(inFile.filter((kill) => kill.change === change)), neighbours: checksOf(inFile) };
  }

  add(mutant: Mutant, check: string): void {
    if (this.of(mutant).own.includes(check)) return;
    const kill = { ...identify(mutant), check };
    this.kills.unshift(kill);
    appendFileSync(PATH, `${JSON.stringify(kill)}\n`);
  }
}
