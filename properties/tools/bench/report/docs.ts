import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { availableParallelism, cpus, totalmem, type } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../../common/exit.js";
import { PACKAGE_ROOT } from "../../../search/campaign/paste.js";
import type { Section } from "./section.js";
import { bytes, render } from "./text.js";

const PAGE = join(PACKAGE_ROOT, "docs", "performance.md");
const CHART = "performance.svg";

export function describeMachine(directory: string): string {
  const fileSystem = execFileSync("df", ["--output=fstype", directory], { encoding: "utf8" }).trim().split("\n")[1];
  const processor = `${availableParallelism()} ${process.arch} cores (${cpus()[0]?.model})`;
  return `${processor}, ${bytes(totalmem())} of RAM, ${type()}, ${fileSystem}, Node ${process.versions.node}`;
}

/** Replaces the text between the section's two marker comments in the page. */
export function writeDocs(section: Section, command: string, machine: string): void {
  const page = readFileSync(PAGE, "utf8");
  const [opening, closing] = [`<!-- bench:${section.name} -->`, `<!-- /bench:${section.name} -->`];
  const [start, end] = [page.indexOf(opening), page.indexOf(closing)];
  if (start < 0 || end < start) throw new UsageError(`${PAGE} lacks the marks ${opening} and ${closing}.`);
  // The page shows only measurements, without goals or verdicts.
  const table = section.table ?? [
    ["check", "measured"],
    ...section.verdicts.map(({ what, measured }) => [what, measured]),
  ];
  const blocks = [render({ ...section, table, verdicts: [] }), `Measured with \`${command}\` on ${machine}.`];
  if (section.chart) {
    writeFileSync(join(PAGE, "..", CHART), section.chart);
    blocks.unshift(`![varq against the fastest embedded peer in each workload](${CHART})`);
  }
  writeFileSync(PAGE, [page.slice(0, start) + opening, ...blocks, page.slice(end)].join("\n\n"));
}
