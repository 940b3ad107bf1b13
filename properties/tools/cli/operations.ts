/** What the commands that work on a queue's directory share. */
import { type Finding, type LostIds, QueueError } from "../../../impl/index.js";
import { UsageError } from "../../common/exit.js";

/** Turns a `QueueError` into bad usage. Commands report damage as a result, so an error means an unusable directory. */
export function refuse(error: unknown): never {
  throw error instanceof QueueError ? new UsageError(error.message) : error;
}

export function describeFindings(title: string, findings: readonly Finding[]): string[] {
  return section(
    title,
    findings.map(({ file, problem }) => `${file} ${problem}`),
  );
}

export function describeLosses(lost: readonly LostIds[]): string[] {
  const list = (exact: boolean): string[] =>
    lost
      .filter((ids) => ids.exact === exact)
      .map(({ first, last }) => (first === last ? `${first}` : `${first} to ${last}`));
  return [...section("Lost ids", list(true)), ...section("Lost: any persistent message with an id from", list(false))];
}

export function section(title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : [`${title}:`, ...lines.map((line) => `  ${line}`)];
}
