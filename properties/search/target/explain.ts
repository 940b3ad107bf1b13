import { describeFates, likelyCause } from "../../disk/recorded/explain.js";
import { failsWrite } from "../../drivers/target/faults.js";
import type { Trace } from "../../trace/schema.js";
import { describeStep } from "../../trace/steps.js";
import { callsAt, stepAt } from "./crashes.js";
import type { Story, Strike } from "./story.js";

const BAD_WRITE =
  "a write failed or was cut short, and the queue still confirmed it, appended after the partial data, or was overwriting its only copy";

/** What each crash of a failed run did, the likely cause, and the last that the target printed. */
export function explain({ strikes, output, notes }: Story, { steps }: Trace): string[] {
  const wasCutOff = (index: number): boolean =>
    strikes.some(({ recorder, point, stepIndex }) => index > stepAt(recorder, point) && index < stepIndex);
  const hadBadWrite = steps.some((step, index) => failsWrite(step) && !wasCutOff(index));
  const cause =
    strikes.map(causeOf).findLast(Boolean) ?? (hadBadWrite ? BAD_WRITE : strikes.map(interruption).findLast(Boolean));
  const events = [...notes]
    .sort(([a], [b]) => a - b)
    .flatMap(([index, note]) => {
      const [step, kill] = [steps[index], /killed inside .*/.exec(note)?.[0]];
      if (wasCutOff(index)) return [];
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

/** Leaves out memory-mapped scratch files. */
const fatesOf = ({ recorder, fates }: Strike) => fates.filter(({ inode = -1 }) => !recorder.mapped.has(inode));

function describeStrike(strike: Strike): string[] {
  const [{ point, loss, recorder }, fates] = [strike, fatesOf(strike)];
  const calls = callsAt(recorder, point);
  const step = `step ${stepAt(recorder, point) + 1}`;
  const isOpening = recorder.entries.slice(0, point.seen).every(({ call }) => call === "open");
  const inside = `${isOpening ? "" : `in ${step}, `}inside ${calls.join(" and ")}`;
  const when = calls.length > 0 ? inside : `after ${isOpening ? "open()" : step}`;
  const what = `${loss ? "Power was lost" : "The target was killed"} ${when}. Its last change was ${point.snapshot.after}.`;
  if (!loss) return [what];
  const maps = strike.fates.length > fates.length ? " What was stored through a memory map was never synced." : "";
  if (fates.length === 0) return [what + (maps || " All was synced.")];
  return [what, "Of what was not synced:", ...describeFates(fates).map((line) => `  ${line}`)];
}

function causeOf(strike: Strike): string | undefined {
  const { point, recorder } = strike;
  const confirmed = recorder.entries
    .slice(0, point.seen)
    .findLast(
      ({ call, event }) => (call === "publish" || call === "ack") && event?.kind === "end" && event.outcome === "done",
    );
  return likelyCause(fatesOf(strike), confirmed && { call: confirmed.call as string, time: confirmed.time });
}

function interruption({ point, recorder }: Strike): string | undefined {
  const [call] = callsAt(recorder, point);
  return call && `${call} is not atomic, and recovery does not cope with a stop after ${point.snapshot.after}`;
}
