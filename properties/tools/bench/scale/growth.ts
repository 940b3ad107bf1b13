import type { Lab } from "../lab/lab.js";
import type { Section, Verdict } from "../report/section.js";
import { bytes, figure, progress, times } from "../report/text.js";
import { type Backlog, type Life, live, MEMORY_LIMIT, RETAINED } from "./backlog.js";

const MOST_SLOWDOWN = 3;
/** Allows for timing noise, but not for a cost that grows with the backlog. */
const LEAST_RATE_KEPT = 0.8;

/** Memory, reopening and throughput, at `base` messages and at ten times as many. */
export async function growth(lab: Lab, base: number): Promise<Section> {
  const data: Life[] = [];
  const measure = async (backlog: Backlog): Promise<Life> => {
    progress(`backlog of ${nameOf(backlog)}`);
    const life = await live(lab, backlog);
    data.push(life);
    return life;
  };
  const tenfold: Verdict[] = [];
  for (const size of [8, 256]) {
    tenfold.push(...judgeTenfold(await measure({ count: base, size }), await measure({ count: 10 * base, size })));
  }
  await measure({ count: Math.ceil(base * 0.07), size: 65_536 });
  await measure({ count: Math.ceil(base / 10), size: 8, window: 1 });
  await measure({ count: 10 * base, size: 8, transient: true });

  return {
    name: "growth",
    caption: `Backlogs under a memory limit of ${bytes(MEMORY_LIMIT)}`,
    table: [
      [
        "backlog",
        "held: filling",
        "recovering",
        "draining",
        "reopen, ms: clean",
        "killed",
        "thousands a second: fill",
        "drain",
      ],
      ...data.map(({ fill, reopen, drain, ...backlog }) => [
        nameOf(backlog),
        bytes(fill.peakBytes),
        reopen ? bytes(reopen.peakBytes) : "–",
        bytes(drain.peakBytes),
        reopen ? figure(reopen.cleanSeconds * 1000) : "–",
        reopen ? figure(reopen.killedSeconds * 1000) : "–",
        figure(backlog.count / fill.seconds / 1000),
        figure(backlog.count / drain.seconds / 1000),
      ]),
    ],
    verdicts: [
      judgeMemory("filling", data, ({ fill }) => fill.peakBytes),
      judgeMemory("recovering", data, ({ reopen }) => reopen?.peakBytes ?? 0),
      judgeMemory(`draining, with ${RETAINED.bodies} small bodies retained`, data, ({ drain }) => drain.peakBytes),
      ...tenfold,
    ],
    data,
  };
}

function nameOf({ count, size, window, transient }: Backlog): string {
  const manner = transient ? ", transient" : window === 1 ? ", one by one" : "";
  return `${figure(count)} × ${bytes(size)} (${bytes(count * size)})${manner}`;
}

function judgeMemory(phase: string, lives: readonly Life[], peakOf: (life: Life) => number): Verdict {
  const peak = Math.max(...lives.map(peakOf));
  const most = 2 * MEMORY_LIMIT;
  return { what: `most held while ${phase}`, goal: `≤ ${bytes(most)}`, measured: bytes(peak), holds: peak <= most };
}

function judgeTenfold(small: Life, large: Life): Verdict[] {
  const at = `at ten times the backlog, ${bytes(small.size)}`;
  const reopens = (["clean", "killed"] as const).map((stop) => {
    const ratio = Number(large.reopen?.[`${stop}Seconds`]) / Number(small.reopen?.[`${stop}Seconds`]);
    const holds = ratio <= MOST_SLOWDOWN;
    return { what: `${stop} reopen time ${at}`, goal: `≤ ${MOST_SLOWDOWN}x`, measured: times(ratio), holds };
  });
  const rateOf = (life: Life, pass: "fill" | "drain"): number => life.count / life[pass].seconds;
  return [
    ...reopens,
    judgeRate(`fill rate ${at}`, rateOf(large, "fill") / rateOf(small, "fill")),
    // JIT warm-up slows the small backlog more than the large, so also compare the large one's halves, which each pay
    // it.
    judgeRate(`fill rate in the second half of ${nameOf(large)}`, Number(large.secondHalfPace)),
    judgeRate(`drain rate ${at}`, rateOf(large, "drain") / rateOf(small, "drain")),
  ];
}

function judgeRate(what: string, ratio: number): Verdict {
  return { what, goal: `≥ ${LEAST_RATE_KEPT}x`, measured: times(ratio), holds: ratio >= LEAST_RATE_KEPT };
}
