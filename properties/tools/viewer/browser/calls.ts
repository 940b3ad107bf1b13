// The calls of a step. Where they overlap, each has a bar from its start to its end.
import type { CallView, Frame } from "../recording.js";
import { stepLink } from "./address.js";
import { type Child, element } from "./dom.js";
import { counted } from "./format.js";

/** The calls from `start` up to `end`, counting the earlier ones that the frame leaves out. */
export function timeline({ calls, earlierCalls, number }: Frame, start: number, end: number): Child {
  const shown = calls.slice(Math.max(start - earlierCalls, 0), Math.max(end - earlierCalls, 0));
  const leftOut = Math.min(end, earlierCalls) - start;
  if (shown.length === 0 && leftOut <= 0) return undefined;
  const overlap = calls.some((call, at) => calls.slice(0, at).some(({ from, to }) => from < call.to && call.from < to));
  const hasHeading = overlap && shown[0] === calls[0];
  const row = (call: CallView): HTMLElement => {
    const origin = call.step === number ? [] : [" from ", stepLink(call.step)];
    const words = [element("code", "", call.text), ...origin, ` → ${call.result}`];
    const blame = call.outcome === "culprit" && element("b", "", " ✗ breaks the promise");
    return element("li", call.outcome, overlap && bar(call), element("span", "", ...words, blame));
  };
  return element(
    "ul",
    overlap ? "calls overlapping" : "calls",
    hasHeading && element("li", "quiet", element("span", "", "time →"), element("span", "", "These calls overlap.")),
    leftOut > 0 && element("li", "quiet", overlap && element("span", ""), `${counted(leftOut, "earlier call")}, then:`),
    ...shown.map(row),
  );
}

function bar({ from, to }: CallView): HTMLElement {
  const span = element("span", "bar");
  span.style.marginLeft = `${100 * from}%`;
  span.style.width = `${100 * (to - from)}%`;
  return element("span", "track", span);
}
