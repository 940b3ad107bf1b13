// Turns a run on a target into a `Sight` for each step, for the viewer.
import type { spec } from "../../../model/index.js";
import { fileFates } from "../../disk/file-fates.js";
import { FATES } from "../../disk/recorded/explain.js";
import { QUEUE, type Replica } from "../../disk/recorded/replica.js";
import type { Moment, Sight } from "../../drivers/sight.js";
import type { Entry } from "../../drivers/target/session.js";
import { Checker } from "../../history/index.js";
import type { Story, Strike } from "./story.js";

const PREVENTED = 3;

/** A sight for each of the first `count` steps. A moment belongs to the latest step that had begun by then. */
export function sightsOf(story: Story, rules: spec.Rules, count: number): Sight[] {
  const { entries, strikes, notes } = story;
  const checker = new Checker(rules);
  const inFlight = new Set<number>();
  const sights: Sight[] = [];
  let moments: Moment[] = [];
  let strike = 0;
  let struckFor = -1;

  /** Calls with no answer yet may or may not have had their effect. */
  const settled = (): Checker => {
    const copy = checker.fork();
    for (const key of inFlight) copy.add({ kind: "end", key, outcome: "cutOff" });
    return copy;
  };
  const endStep = (): void => {
    const { states, verdict } = settled();
    const culprit = verdict.kind === "broken" ? verdict.key : undefined;
    const isSkipped = sights.length < struckFor && moments.length === 0;
    sights.push({ moments, states, isRuledOut: culprit !== undefined, culprit, isSkipped });
    moments = [];
  };

  let sinceStrike = 0;
  for (const [at, entry] of entries.entries()) {
    const { stepIndex, event } = entry;
    const next = strikes[strike];
    const isStrike = next !== undefined && sinceStrike === next.point.seen;
    if (next) moments.push(...changesBefore(next, sinceStrike++));
    // A rebuilt crash strikes at some moment before the step that asks for it.
    while (!isStrike && sights.length < Math.min(stepIndex, count - 1)) endStep();
    if (isStrike) {
      moments.push(crashOf(next));
      [struckFor, sinceStrike] = [stepIndex, 0];
      strike++;
    } else if (entry.mark) moments.push(callOf(entry));
    else {
      const when = /killed (inside .*)/.exec(notes.get(stepIndex) ?? "")?.[1];
      // A run that has failed is ended by a kill, which is no part of the trace.
      if (at === entries.length - 1 && story.failure) break;
      moments.push({ kind: "crash", by: "kill", askedAt: stepIndex, when });
    }
    if (event?.kind === "stop") {
      const found = foundAfter(entries.slice(at + 1));
      if (found) moments.push({ kind: "recovery", before: settled().states[0] as spec.Queue, found });
      inFlight.clear();
    } else if (event?.kind === "start") inFlight.add(event.key);
    else if (event) inFlight.delete(event.key);
    if (event) checker.add(event);
  }
  while (sights.length < count) endStep();
  return sights;
}

function callOf({ mark = "", call: name = "open", event }: Entry): Moment {
  const [edge, id] = mark.split(" ");
  const key = Number(id);
  if (edge === "start") return { kind: "start", key, name, call: event?.kind === "start" ? event.call : undefined };
  return { kind: "end", key, answer: event?.kind === "end" ? event : { outcome: "done" } };
}

/** The system calls that came after `seen` entries of a recorded run, and before the next one or the crash. */
function changesBefore({ recorder, point, fates }: Strike, seen: number): Moment[] {
  const changes = recorder.changes.slice(0, point.changes).filter((change) => change.seen === seen);
  return changes.map(({ text, time }) => {
    const fate = fates.find((one) => one.time === time && one.text === text);
    return {
      kind: "disk",
      text,
      fate: fate && FATES[fate.outcome],
      ...(/^failed/.test(text) && { fault: "gave an error" }),
    };
  });
}

function crashOf({ point, loss, recorder, left, stepIndex }: Strike): Moment {
  const listed = (replica: Replica) => {
    const files = replica.entries().filter(({ kind }) => kind === "file");
    const named = (path: string) => (path.startsWith(`${QUEUE}/`) ? path.slice(QUEUE.length + 1) : `../${path}`);
    return [replica.volume, files.map(({ path, inode }) => [named(path), inode] as const)] as const;
  };
  return {
    kind: "crash",
    by: loss ? "power" : "kill",
    askedAt: stepIndex,
    when: `after ${point.snapshot.after}`,
    files: fileFates(listed(point.snapshot.replica), listed(left)),
    prevented: recorder.changes.slice(point.changes, point.changes + PREVENTED).map(({ text }) => text),
  };
}

/** What was delivered before the next stop. It shows what survived only if the queue was emptied. */
function foundAfter(later: readonly Entry[]): spec.Received[] | undefined {
  const stop = later.findIndex(({ event }) => event?.kind === "stop");
  const answers = later
    .slice(0, stop < 0 ? undefined : stop)
    .flatMap(({ event }) => (event?.kind === "end" && event.received ? [event.received] : []));
  return answers.some((received) => received.length === 0) ? answers.flat() : undefined;
}
