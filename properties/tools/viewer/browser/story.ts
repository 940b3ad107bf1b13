// The step in words: what moved and why, and what it cost.
import type { EngineView, Frame, Move } from "../recording.js";
import { type Child, element } from "./dom.js";
import { bytes, counted, number } from "./format.js";
import { REASONS, STILL } from "./wording.js";

export function story(frame: Frame): Child[] {
  const moves = frame.moves.map((move) =>
    element("li", "", element("b", "", move.kind), messagesOf(move), element("p", "", REASONS[move.kind])),
  );
  const still = (frame.model || frame.op === "closing") && moves.length === 0 && (STILL[frame.op] ?? "Nothing moves.");
  return [
    element("h2", "", "What happened, and why"),
    frame.note !== "" && element("p", "note", frame.note),
    moves.length > 0 && element("ol", "moves", ...moves),
    still && element("p", "", still),
    !frame.model &&
      frame.engine &&
      element(
        "p",
        "",
        "Calls are in flight or the disk is failing, so the model follows only the order. The counts are the engine's.",
      ),
  ];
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
