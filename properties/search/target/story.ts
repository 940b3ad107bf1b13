import { Draw } from "../../disk/draw.js";
import { type Fate, losePower } from "../../disk/recorded/losses.js";
import type { Replica } from "../../disk/recorded/replica.js";
import type { Failure } from "../../drivers/engine/result.js";
import type { Played } from "../../drivers/target/player.js";
import type { Recorder } from "../../drivers/target/recorder.js";
import type { Entry } from "../../drivers/target/session.js";
import type { Clue, Crash } from "./crashes.js";

export interface TargetFailure extends Failure {
  readonly crash?: Clue | undefined;
  readonly earlierCrash?: Clue | undefined;
}

/** A crash that was rebuilt from recorded system calls. */
export interface Strike extends Crash {
  readonly stepIndex: number;
  readonly recorder: Recorder;
  readonly left: Replica;
  readonly fates: readonly Fate[];
}

/** A run so far: the steps played, and the rebuilt crashes among them. */
export interface Story extends Played {
  readonly strikes: readonly Strike[];
  readonly failure: TargetFailure | undefined;
}

export const powerLosses = ({ strikes }: Story): number => strikes.filter(({ loss }) => loss).length;

export const lastStrike = ({ strikes }: Story): Strike => strikes.at(-1) as Strike;

export function joined(past: Story, { entries, failure, notes, output }: Played): Story {
  return {
    entries: [...past.entries, ...entries],
    failure,
    notes: new Map([...notes, ...past.notes]),
    output: output.length > 0 ? output : past.output,
    strikes: past.strikes,
  };
}

/** The story up to the crash, and the crash. */
export function struck(past: Story, recorder: Recorder, { point, loss }: Crash, stepIndex: number): Story {
  const { replica } = point.snapshot;
  const { replica: left, fates } = loss ? losePower(replica, loss, new Draw(0)) : { replica, fates: [] };
  const stop: Entry = { stepIndex, event: { kind: "stop", by: loss ? "power" : "kill" } };
  return {
    ...past,
    entries: [...past.entries, ...recorder.entries.slice(0, point.seen), stop],
    strikes: [...past.strikes, { point, loss, stepIndex, recorder, left, fates }],
  };
}
