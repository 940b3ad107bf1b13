import { describeFates, likelyCause } from "../../disk/recorded/explain.js";
import type { Trace } from "../../trace/schema.js";
import { describeStep } from "../../trace/steps.js";
import type { Story, Strike } from "./attempt.js";
import { callsAt, stepAt } from "./crashes.js";

/** What each crash of a failed run did, the likely cause, and the last that the target printed. */
export function explain({ strikes, output, notes }: Story, { steps }: Trace): string[] {
  const cause = strikes.map(causeOf).findLast(Boolean) ?? strikes.map(interruption).findLast(Boolean);
  const events = [...notes]
    .sort(([a], [b]) => a - b)
    .flatMap(([index, note]) => {
      const [step, kill] = [steps[index], /killed inside .*/.exec(note)?.[0]];
      if (kill) return [`In step ${index + 1} the target was ${kill}.`];
      return step?.op === "fault" ? [`Step ${index + 1}, ${describeStep(step)}: ${note}.`] : [];
    });
  return [
    ...events,
    ...strikes.flatMap(describeStrike),
    ...(cause ? [`Likely cause: ${cause}.`] : []),
    ...(output.length > 0 ? ["The target last printed:", ...output.map((line) => `  | ${line}`)] : []),
  ];
}

function describeStrike({ point, loss, recorder, fates }: Strike): string[] {
  const calls = callsAt(recorder, point);
  const step = `step ${stepAt(recorder, point) + 1}`;
  const isOpening = recorder.entries.slice(0, point.seen).every(({ call }) => call === "open");
  const inside = `${isOpening ? "" : `in ${step}, `}inside ${calls.join(" and ")}`;
  const when = calls.length > 0 ? inside : `after ${isOpening ? "open()" : step}`;
  const what = `${loss ? "Power was lost" : "The target was killed"} ${when}. Its last change was ${point.snapshot.after}.`;
  if (!loss) return [what];
  if (fates.length === 0) return [`${what} All was synced.`];
  return [what, "Of what was not synced:", ...describeFates(fates).map((line) => `  ${line}`)];
}

function causeOf({ point, recorder, fates }: Strike): string | undefined {
  const confirmed = recorder.entries
    .slice(0, point.seen)
    .findLast(
      ({ call, event }) => (call === "publish" || call === "ack") && event?.kind === "end" && event.outcome === "done",
    );
  const relevant = fates.filter(({ inode = -1 }) => !recorder.mapped.has(inode));
  return likelyCause(relevant, confirmed && { call: confirmed.call as string, time: confirmed.time });
}

function interruption({ point, recorder }: Strike): string | undefined {
  const [call] = callsAt(recorder, point);
  return call && `${call} is not atomic, and recovery does not cope with a stop after ${point.snapshot.after}`;
}
