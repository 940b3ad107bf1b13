import { Replica } from "../../disk/recorded/replica.js";
import type { Unjudged } from "../../drivers/subject.js";
import type { Clients } from "../../drivers/target/clients.js";
import { judgeEntries } from "../../drivers/target/judge.js";
import type { Recorder } from "../../drivers/target/recorder.js";
import type { Setup } from "../../drivers/target/stage.js";
import { powerLosses, type Story } from "./story.js";

const WAIVE = 'add "powerLoss" and "midCallKills" to the target\'s `waives`';
const TOO_MANY_STATES: Unjudged = {
  reason: "The checker gave up on a history: too many states explain it.",
  wayOut: "Waive fewer promises, or raise `maxBodyBytes` so that bodies can be told apart.",
};

const NO_REBOOT: Unjudged = {
  reason: "The target failed after a power loss, but it reads the kernel's boot id, which could not be changed here.",
  wayOut: "Run where `unshare --map-root-user --mount` is allowed, or have the target ignore the boot id.",
};

export const isUntouched = ({ replica }: Recorder): boolean =>
  replica.volume.time === Replica.empty(replica.fileSystem).volume.time;

/** Judges the runs of an attempt, and keeps the reasons why some could not be judged. */
export class Doubts {
  readonly unjudged: Unjudged[] = [];
  /** A race or a kill kept the log from matching the directory, so the crash was not tried. */
  hasDiverged = false;

  constructor(private readonly setup: Setup) {}

  async judged(story: Story): Promise<Story> {
    const { terms, hosts } = this.setup;
    const verdict = await judgeEntries(story.entries, this.setup);
    if (verdict === "unjudged") this.unjudged.push(TOO_MANY_STATES);
    const failure = (verdict === "unjudged" ? undefined : verdict) ?? story.failure;
    if (!failure) return story;
    // A real kill keeps data written through a memory map, but a rebuilt one loses it. That is fair only as a power
    // loss.
    if (terms.waives.includes("powerLoss") && story.strikes.some(({ recorder }) => recorder.mapped.size)) {
      this.#cannotSee("the target writes through a shared memory map", "Use `write` for it");
      return { ...story, failure: undefined };
    }
    if (hosts.readsBootId && powerLosses(story) > 0 && !hosts.bootAfter(powerLosses(story))) {
      this.unjudged.push(NO_REBOOT);
      return { ...story, failure: undefined };
    }
    return { ...story, failure };
  }

  /** Whether crashes can be rebuilt from the recording. */
  isFaithful(recorder: Recorder, { published }: Clients): boolean {
    const { unseen, hasDiverged } = recorder;
    const { terms, trace } = this.setup;
    const isExcused =
      published === 0 || terms.offers.includes("transient") || trace.steps.some(({ op }) => op === "fault");
    if (unseen) this.#cannotSee(unseen, "Have the target, or a child of it, write with plain system calls");
    else if (hasDiverged) this.hasDiverged = true;
    else if (isExcused || !isUntouched(recorder)) return true;
    else
      this.#cannotSee("the target wrote nothing in its directory", "Keep the queue in the directory given to `open`");
    return false;
  }

  #cannotSee(why: string, wayOut: string): void {
    this.unjudged.push({ reason: `Crashes could not be rebuilt: ${why}.`, wayOut: `${wayOut}, or ${WAIVE}.` });
  }
}
