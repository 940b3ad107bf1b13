// The lanes. A message is a strip that crosses RAM and disk, and shows where its body and index entry are.
import type { Frame, LaneView, MessageView, Place } from "../recording.js";
import { type Child, element, fill } from "./dom.js";
import { bytes, compact, counted, engineCount, lastDigits, number } from "./format.js";
import { LANE_ROLES, LETTERS } from "./wording.js";

const SLIDE_MS = 380;

export function drawStage(stage: HTMLElement, frame: Frame, slide: boolean): void {
  const before = positions(stage);
  const places = Object.keys(LANE_ROLES) as Place[];
  fill(stage, axis(), ...places.map((place) => lane(place, frame)));
  if (!slide || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  for (const [id, { strip, box }] of positions(stage)) {
    const from = before.get(id)?.box;
    const start = from ? { translate: `${from.x - box.x}px ${from.y - box.y}px` } : { opacity: 0 };
    strip.animate([{ ...start, offset: 0 }], { duration: SLIDE_MS, easing: "ease-in-out" });
  }
}

function positions(stage: HTMLElement): Map<string | undefined, { strip: HTMLElement; box: DOMRect }> {
  const strips = [...stage.querySelectorAll<HTMLElement>(".message")];
  return new Map(strips.map((strip) => [strip.dataset.id, { strip, box: strip.getBoundingClientRect() }]));
}

/** The label, then RAM's body and index entry, then the disk's index entry and body. */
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
  const count = model?.lanes[place].count ?? engineCount(frame, place) ?? 0;
  const heading = element(
    "div",
    "heading",
    element("b", "", place),
    count > 0 && element("span", "count", number(count)),
    element("small", "", LANE_ROLES[place]),
  );
  const strips = model ? stripsOf(model.lanes[place], model.pageEntries) : [];
  const drawn = element("div", count > 0 ? "lane" : "lane empty", heading, element("div", "strips", ...strips));
  drawn.dataset.place = place;
  drawn.style.setProperty("--strips", String(strips.length));
  return drawn;
}

function stripsOf({ count, oldest, newest }: LaneView, pageEntries: number): HTMLElement[] {
  const hidden = count - oldest.length - newest.length;
  const draw = (view: MessageView): HTMLElement => message(view, Math.floor(view.id / pageEntries));
  if (hidden === 0) return oldest.map(draw);
  const middle = strip("middle", `+${compact(hidden)}`);
  middle.title = `${counted(hidden, "message")} not drawn`;
  return [...oldest.map(draw), middle, ...newest.map(draw)];
}

function message({ id, state, persistent, size, moved }: MessageView, page: number): HTMLElement {
  const part = (text: string, isCopy: boolean): HTMLElement => element("span", isCopy ? "part copy" : "part", text);
  const body = compact(size);
  const entry = `p${lastDigits(page)}`;
  const drawn = strip(
    `message ${state}`,
    element(
      "span",
      moved ? "label moved" : "label",
      element("span", `mark ${state}`, LETTERS[state]),
      element("span", persistent ? "id" : "id transient", lastDigits(id)),
    ),
    state === "alpha" && part(body, false),
    state !== "delta" && part(entry, false),
    (persistent || state === "gamma" || state === "delta") && part(entry, state !== "delta"),
    (persistent || state !== "alpha") && part(body, state === "alpha"),
  );
  drawn.dataset.id = String(id);
  drawn.title = `message ${id}: ${state}, ${persistent ? "persistent" : "transient"}, ${bytes(size)}, index page ${page}`;
  drawn.role = "img";
  return drawn;
}
