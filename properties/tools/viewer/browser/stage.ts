// The lanes. A message is a strip that crosses RAM and disk, and shows where its body and index entry are.
import type { Ends, Frame, MessageView, Place } from "../recording.js";
import { type Child, element, fill } from "./dom.js";
import { bytes, compact, counted, engineCount, number } from "./format.js";
import { LANE_ROLES, LETTERS } from "./wording.js";

const SLIDE_MS = 380;

export function drawStage(stage: HTMLElement, frame: Frame, suspects: readonly number[], slide: boolean): void {
  const before = positions(stage);
  const places = Object.keys(LANE_ROLES) as Place[];
  fill(stage, axis(), ...places.map((place) => lane(place, frame)));
  for (const id of suspects) stage.querySelector(`[data-id="${id}"]`)?.classList.add("suspect");
  fitIds(stage);
  if (!slide || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const [id, { strip, box }] of positions(stage)) {
    const from = before.get(id)?.box;
    const start = from ? { translate: `${from.x - box.x}px ${from.y - box.y}px` } : { opacity: 0 };
    strip.animate([{ ...start, offset: 0 }], { duration: SLIDE_MS, easing: "ease-in-out" });
  }
}

/** Strips widen for long ids. Where the window has no room for that, the ids stand upright. */
export function fitIds(stage: HTMLElement): void {
  const ids = [...stage.querySelectorAll<HTMLElement>(".id")];
  stage.classList.remove("crowded");
  stage.style.setProperty("--id-width", `${Math.max(0, ...ids.map((id) => id.offsetWidth))}px`);
  const isCramped = (id: HTMLElement): boolean => id.offsetWidth + 2 > (id.closest(".cell") as HTMLElement).offsetWidth;
  stage.classList.toggle("crowded", ids.some(isCramped));
}

function positions(stage: HTMLElement): Map<string | undefined, { strip: HTMLElement; box: DOMRect }> {
  const strips = [...stage.querySelectorAll<HTMLElement>(".message")];
  return new Map(strips.map((strip) => [strip.dataset.id, { strip, box: strip.getBoundingClientRect() }]));
}

/** One column of five cells: the label, the body and index entry in RAM, then the index entry and body on disk. */
function strip(className: string, ...cells: readonly Child[]): HTMLElement {
  return element("div", `strip ${className}`, ...[0, 1, 2, 3, 4].map((at) => element("div", "cell", cells[at])));
}

function axis(): HTMLElement {
  const label = (where: string, what: string): HTMLElement => element("span", "", element("b", "", where), ` ${what}`);
  const labels = [label("RAM", "body"), label("RAM", "index"), label("disk", "index"), label("disk", "body")];
  return element("div", "axis", element("div", "heading"), element("div", "strips", strip("", "message", ...labels)));
}

function lane(place: Place, frame: Frame): HTMLElement {
  const { model } = frame;
  const messages = (model?.lanes ?? frame.inferred)?.[place];
  const count = messages?.count ?? engineCount(frame, place) ?? 0;
  const heading = element(
    "div",
    "heading",
    element("b", "", place),
    count > 0 && element("span", "count", number(count)),
    element("small", "", LANE_ROLES[place]),
  );
  const strips = messages ? stripsOf(messages, model?.pageEntries ?? 1) : [];
  const drawn = element("div", count > 0 ? "lane" : "lane empty", heading, element("div", "strips", ...strips));
  drawn.dataset.place = place;
  drawn.style.setProperty("--strips", String(strips.length));
  return drawn;
}

function stripsOf({ count, oldest, newest }: Ends<MessageView>, pageEntries: number): HTMLElement[] {
  const hidden = count - oldest.length - newest.length;
  const draw = (view: MessageView): HTMLElement => message(view, Math.floor((view.id ?? 0) / pageEntries));
  if (hidden === 0) return oldest.map(draw);
  const middle = strip("middle", `+${compact(hidden)}`);
  middle.title = `${counted(hidden, "message")} not drawn`;
  return [...oldest.map(draw), middle, ...newest.map(draw)];
}

function message({ id, state, persistent, size, moved }: MessageView, page: number): HTMLElement {
  const part = (text: string, isCopy: boolean): HTMLElement => element("span", isCopy ? "part copy" : "part", text);
  const body = compact(size);
  const entry = page < 1000 ? `p${page}` : "p";
  const label = element(
    "span",
    moved ? "label moved" : "label",
    element("span", `mark ${state ?? "unknown"}`, state && LETTERS[state]),
    element("span", persistent ? "id" : "id transient", String(id ?? "?")),
  );
  const parts = state && [
    state === "alpha" && part(body, false),
    state !== "delta" && part(entry, false),
    (persistent || state === "gamma" || state === "delta") && part(entry, state !== "delta"),
    (persistent || state !== "alpha") && part(body, state === "alpha"),
  ];
  const drawn = strip(`message ${state ?? ""}`, label, ...(parts ?? []));
  const traits = `${persistent ? "persistent" : "transient"}, ${bytes(size)}`;
  drawn.dataset.id = String(id);
  drawn.title = `message ${id ?? "with no id yet"}: ${state ? `${state}, ${traits}, index page ${page}` : traits}`;
  drawn.role = "img";
  return drawn;
}
