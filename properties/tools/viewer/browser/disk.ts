// The disk's side of a step: what each crash made of the files, and the operations around it.
import type { FileFate } from "../../../disk/file-fates.js";
import type { DiskSeen } from "../../../drivers/sight.js";
import type { Frame, Incident } from "../recording.js";
import { type Child, element, prose, table } from "./dom.js";
import { counted, number } from "./format.js";

const SHOWN_CRASHES = 4;
const SHOWN_FILES = 12;

export function diskPanel({ incidents, disk, engine }: Frame): Child[] {
  const noun = engine ? "disk operations" : "system calls";
  const crashes = incidents.filter(({ crash }) => crash?.files);
  if (crashes.length > 0) return crashes.slice(-SHOWN_CRASHES).flatMap((incident) => crashPanel(incident, noun));
  if (disk.length === 0) return [];
  const list = element("ol", "operations", ...disk.map(operation));
  return [element("details", "", element("summary", "", `The last ${noun} of this step`), list)];
}

function crashPanel({ text, crash }: Incident, noun: string): Child[] {
  if (!crash?.files) return [];
  const { by, files, before, prevented = [] } = crash;
  const shown = files.toSorted((a, b) => Number(isUntouched(a)) - Number(isUntouched(b))).slice(0, SHOWN_FILES);
  const operations = element(
    "ol",
    "operations",
    ...before.map(operation),
    element("li", "crash", by === "kill" ? "The process is killed." : "Power is lost."),
    ...prevented.map((next) => element("li", "quiet", "never made: ", ...prose(next))),
  );
  const fates = element(
    "div",
    "",
    element("h3", "", "Each file's bytes"),
    table(["file", "synced", "kept", "lost", "afterwards"], shown.map(fileRow)),
    files.length > shown.length && element("p", "quiet", `And ${counted(files.length - shown.length, "more file")}.`),
    element(
      "p",
      "quiet",
      by === "kill"
        ? "A kill loses nothing that was written: kept bytes are in the cache, not yet synced."
        : "Kept and lost bytes had been written, but not synced.",
    ),
  );
  return [
    element("h2", "", ...prose(text)),
    element("div", "sides", fates, element("div", "", element("h3", "", `The ${noun} that led up to it`), operations)),
  ];
}

const isUntouched = ({ kept, lost, path, pathAfter }: FileFate): boolean => kept + lost === 0 && path === pathAfter;

function fileRow(fate: FileFate): HTMLElement {
  const { path, pathAfter, synced, kept, lost } = fate;
  return element(
    "tr",
    "",
    element("td", "", element("code", "", path ?? pathAfter)),
    element("td", "", number(synced)),
    element("td", "", number(kept)),
    element("td", lost > 0 ? "differs" : "", number(lost)),
    element("td", path === pathAfter ? "" : "differs", aftermath(fate)),
  );
}

function aftermath({ path, pathAfter, bytesAfter }: FileFate): string {
  const length = `${counted(bytesAfter, "byte")} long`;
  if (pathAfter === undefined) return "gone: its name was not synced";
  if (path === undefined) return `back, ${length}: its deletion was not synced`;
  return path === pathAfter ? length : `named ${pathAfter}: its renaming was not synced`;
}

function operation({ text, fault, fate }: DiskSeen): HTMLElement {
  const outcome = fault ?? (fate && `not synced: ${fate}`);
  return element("li", "", ...prose(text), outcome && element("b", fate === "kept" ? "" : "differs", ` (${outcome})`));
}
