import type { Terms } from "../../drivers/target/contract.js";
import { FAILED_WRITES } from "../../drivers/target/faults.js";
import { FULL_DISKS, faultsAt, type Site } from "../../trace/generate/target-faults.js";
import { targetTraces } from "../../trace/generate/target-traces.js";
import type { Step } from "../../trace/schema.js";
import type { Sweep } from "./attempt.js";
import type { Tried } from "./trials.js";

const SEARCH: Sweep = { images: 40, ms: 1000, explains: true };
/** After a fault, the images that matter are tried first, so a few are enough. */
const BRIEF: Sweep = { ...SEARCH, images: 6 };
/**
 * The most sites that one run injects faults at, or a store with many kinds of write would take minutes. Later runs
 * take the rest.
 */
const MOST_AIMS_OF_A_RUN = 14;

/** Each `next` is given the result of the previous trace. */
type Traces = Generator<[Step[], Sweep], void, Tried>;

/** Plans the runs of one target. Each kind of write or sync that it makes gets its faults once, not in every run. */
export class Runs {
  readonly #shapes = new Set<string>();
  /** The fault traces still to run, one generator for each site. The simplest come first. */
  readonly #aims: ((seed: number) => Traces)[] = [fullDisks];

  *tracesOf(seed: number, { offers, waives }: Terms): Traces {
    let left = waives.includes("ioFaults") ? 0 : MOST_AIMS_OF_A_RUN;
    // A campaign's seeds are odd and even by turns, so two cores start on different work.
    const isOdd = seed % 2 === 1;
    for (const [index, steps] of targetTraces(seed, offers.includes("transient")).entries()) {
      const { story } = yield [steps, { ...SEARCH, seed }];
      if (!steps.some(({ op }) => op === "fault")) this.#survey(steps, story.strikes[0]?.recorder.sites.values() ?? []);
      for (const aim of this.#aims.splice(0, isOdd && index > 0 ? left : 0)) {
        left--;
        yield* aim(seed);
      }
    }
    for (const aim of this.#aims.splice(Math.max(this.#aims.length - left, 0)).reverse()) yield* aim(seed);
  }

  #survey(steps: readonly Step[], sites: Iterable<Site>): void {
    for (const site of sites) {
      if (!this.#shapes.has(site.shape)) this.#aims.push((seed) => strike(steps, site, seed));
      this.#shapes.add(site.shape);
    }
  }
}

function* fullDisks(seed: number): Traces {
  for (const steps of FULL_DISKS) yield [steps, { ...BRIEF, seed }];
}

function* strike(surveyed: readonly Step[], site: Site, seed: number): Traces {
  for (const steps of faultsAt(surveyed, site)) {
    const { counts } = yield [steps, { ...BRIEF, seed }];
    // No write failed, so the site is a sync or a write in native code, and there is no other fault to try.
    if (!counts[FAILED_WRITES]) return;
  }
}
