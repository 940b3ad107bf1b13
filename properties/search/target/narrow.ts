// Most of what a power loss drops is irrelevant to a failure. This restores all that it can, so the report blames the
// right write.
import type { Fate, Loss } from "../../disk/recorded/losses.js";
import type { Crash } from "./crashes.js";
import { lastStrike, type Story } from "./story.js";

type Replay = (crash: Crash) => Promise<Story>;

const MOST_SPARED = 8;

const harmed = (story: Story): Fate[] => lastStrike(story).fates.filter(({ outcome }) => outcome !== "kept");
const filesOf = (story: Story) => [...new Set(harmed(story).map(({ inode }) => inode))];

/** Spares each file in turn, and then each call, and keeps it spared if the same promise still breaks. */
export async function narrowed(failed: Story, replay: Replay): Promise<Story> {
  let best = failed;
  async function spare(more: Loss["spares"]): Promise<void> {
    const { point, loss } = lastStrike(best);
    if (!loss) return;
    const ended = await replay({ point, loss: { ...loss, spares: (change) => more(change) || loss.spares(change) } });
    if (ended.failure?.promise === failed.failure?.promise) best = ended;
  }
  for (const file of filesOf(best).slice(0, MOST_SPARED)) {
    if (filesOf(best).length > 1) await spare(({ inode }) => inode === file);
  }
  for (const { time } of harmed(best).slice(0, MOST_SPARED)) {
    if (harmed(best).length > 1) await spare(({ of }) => of.time === time);
  }
  return withOvertaker(best, replay);
}

/** Marks the last call that was kept although an earlier one was lost, if losing it too makes the failure go away. */
async function withOvertaker(failed: Story, replay: Replay): Promise<Story> {
  const strike = lastStrike(failed);
  const { point, loss, fates } = strike;
  const firstHarm = harmed(failed)[0]?.time ?? Infinity;
  const later = fates.filter(({ outcome, time }) => outcome === "kept" && time > firstHarm);
  for (const fate of later.reverse().slice(0, MOST_SPARED)) {
    const spares: Loss["spares"] = (change) => change.of.time !== fate.time && loss?.spares(change) === true;
    if ((await replay({ point, loss: loss && { ...loss, spares } })).failure) continue;
    const marked = fates.map((one) => (one === fate ? { ...one, overtakes: true } : one));
    return { ...failed, strikes: failed.strikes.with(-1, { ...strike, fates: marked }) };
  }
  return failed;
}
