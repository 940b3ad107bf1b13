import type { Terms } from "../../drivers/target/contract.js";
import { FAILED_WRITES } from "../../drivers/target/faults.js";
import { FULL_DISKS, faultsAt, type Site } from "../../trace/generate/target-faults.js";
import { targetTraces } from "../../trace/generate/target-traces.js";
import type { Step } from "../../trace/schema.js";
import type { Sweep } from "./attempt.js";
import type { Tried } from "./trials.js";

const SEARCH: Sweep = { images: 40, ms: 1000, explains: true };
/** The images that tell of a fault come first. */
const BRIEF: Sweep = { ...SEARCH, images: 6 };
/** Names that are random and have no digit would give new sites for ever. */
const MOST_SITES_OF_A_TRACE = 12;

/** Each `next` takes what the last trace came to. */
type Traces = Generator<[Step[], Sweep], void, Tried>;

/** Plans the runs of one target. A fault that is aimed is tried once, in the first run that shows its site. */
export class Runs {
  readonly #faulted = new Set<string>();
  #hasFilledDisk = false;

  *tracesOf(seed: number, { offers, waives }: Terms): Traces {
    const hasFaults = !waives.includes("ioFaults");
    const aimed = hasFaults ? [this.#fullDisks(seed)] : [];
    for (const [index, steps] of targetTraces(seed, offers.includes("transient")).entries()) {
      const { story } = yield [steps, { ...SEARCH, seed }];
      const sites = story.strikes[0]?.recorder.sites;
      if (hasFaults && sites && !steps.some(({ op }) => op === "fault")) {
        aimed.push(...this.#unseen(sites).map((site) => strike(steps, site, seed)));
      }
      // A campaign's seeds are odd and even by turns, so two cores start on different work.
      if (seed % 2 === 1 && index > 0) for (const traces of aimed.splice(0)) yield* traces;
    }
    for (const traces of aimed.reverse()) yield* traces;
  }

  *#fullDisks(seed: number): Traces {
    if (this.#hasFilledDisk) return;
    this.#hasFilledDisk = true;
    for (const steps of FULL_DISKS) yield [steps, { ...BRIEF, seed }];
  }

  #unseen(sites: ReadonlyMap<string, Site>): Site[] {
    const unseen = [...sites.values()].filter(({ shape }) => !this.#faulted.has(shape)).slice(0, MOST_SITES_OF_A_TRACE);
    for (const { shape } of unseen) this.#faulted.add(shape);
    return unseen;
  }
}

function* strike(surveyed: readonly Step[], site: Site, seed: number): Traces {
  for (const steps of faultsAt(surveyed, site)) {
    const { counts } = yield [steps, { ...BRIEF, seed }];
    // Native code made the write, so the other faults would miss it too.
    if (!counts[FAILED_WRITES]) return;
  }
}
