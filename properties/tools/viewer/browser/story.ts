// The step in words: what moved and why, and what it cost.
import type { EngineView, Frame, Incident, Move, Recording } from "../recording.js";
import { stepLink } from "./address.js";
import { timeline } from "./calls.js";
import { type Child, element, prose } from "./dom.js";
import { bytes, counted, number } from "./format.js";
import { REASONS } from "./wording.js";

const NO_PAGING =
  "Nothing is paged out: either the queue already fits, or the memory still in use cannot be paged out. Raising a limit reads nothing back.";

export function story(frame: Frame, { failure, frames }: Recording): Child[] {
  const { purpose, strikesIn, number: step, op } = frame;
  const moves = frame.moves.map((move) =>
    element("li", "", element("b", "", move.kind), messagesOf(move), element("p", "", REASONS[move.kind])),
  );
  const isFailing = failure !== undefined && frame === frames.at(-1);
  const strikes =
    strikesIn !== undefined && strikesIn < step
      ? "This crash was tried at earlier moments. The one shown strikes in "
      : " It strikes in ";
  return [
    element("h2", "", "What happened, and why"),
    (purpose ?? strikesIn) !== undefined &&
      element("p", "", purpose, ...(strikesIn === undefined ? [] : [strikes, stepLink(strikesIn), "."])),
    ...events(frame),
    moves.length > 0 && element("ol", "moves", ...moves),
    op === "squeeze" && frame.model && moves.length === 0 && !isFailing && element("p", "", NO_PAGING),
    ...frame.warnings.map((warning) => element("p", "warning", warning)),
  ];
}

/** Each incident stands below the calls that had begun by then, and above the rest. */
function events(frame: Frame): Child[] {
  const parts: Child[] = [];
  let start = 0;
  for (const incident of frame.incidents) {
    const end = incident.callsBefore ?? Infinity;
    parts.push(timeline(frame, start, end), describeIncident(incident, frame.number));
    start = end;
  }
  return [...parts, timeline(frame, start, Infinity)];
}

function describeIncident({ kind, text, crash }: Incident, step: number): HTMLElement {
  const asked = crash && crash.askedAt + 1 !== step ? [" This is the crash of ", stepLink(crash.askedAt + 1), "."] : [];
  return element("p", kind, ...prose(text), ...asked);
}

function messagesOf({ count, ids }: Move): string {
  if (count === 0) return "";
  if (count > ids.length) return ` ${counted(count, "message")}, from ${ids[0]}`;
  return ` ${count === 1 ? "message" : "messages"} ${ids.join(", ")}`;
}

export function cost({ io, modelReads, stats, memoryLimit }: EngineView): Child[] {
  const tile = (count: number, noun: string): HTMLElement =>
    element("div", count > 0 ? "tile busy" : "tile", element("b", "", number(count)), count === 1 ? noun : `${noun}s`);
  const { body, index } = modelReads;
  const expected = `The model counts ${counted(body, "body read")} and ${counted(index, "index read")}.`;
  return [
    element("h2", "", "What this step cost"),
    element("div", "tiles", tile(io.reads, "read"), tile(io.writes, "write"), tile(io.syncs, "sync")),
    body + index > 0 && element("p", "", expected, io.reads < body + index && " Batches and read-ahead save the rest."),
    stats && memory(stats.memoryBytes, memoryLimit),
    stats && element("p", "", element("b", "", "Disk "), `${bytes(stats.diskBytes)}, ${counted(stats.files, "file")}`),
  ];
}

function memory(used: number, limit: number | null): HTMLElement {
  const meter = element("meter", "") as HTMLMeterElement;
  meter.value = limit === null || used === 0 ? 0 : Math.min(1, used / limit);
  meter.ariaLabel = "RAM against its limit";
  return element(
    "p",
    "",
    element("b", "", "RAM "),
    `${bytes(used)}, ${limit === null ? "no limit" : `limit ${bytes(limit)}`}`,
    meter,
    limit !== null &&
      used > limit &&
      element(
        "small",
        "",
        "Under any limit, two index pages stay, and a little for each file and each delivered message.",
      ),
  );
}
