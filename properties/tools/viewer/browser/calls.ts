// The calls of a step. Where they overlap, each has a bar from its start to its end.
import type { CallView, Frame } from "../recording.js";
import { stepLink } from "./address.js";
import { type Child, element } from "./dom.js";
import { counted } from "./format.js";

export function timeline({ calls, earlierCalls, number }: Frame): Child {
  if (calls.length === 0) return undefined;
  const overlap = calls.some((call, at) => calls.slice(0, at).some(({ from, to }) => from < call.to && call.from < to));
  const row = (call: CallView): HTMLElement => {
    const origin = call.step === number ? [] : [" from ", stepLink(call.step)];
    const words = [element("code", "", call.text), ...origin, ` → ${call.result}`];
    const blame = call.outcome === "culprit" && element("b", "", " ✗ breaks the promise");
    return element("li", call.outcome, overlap && bar(call), element("span", "", ...words, blame));
  };
  return element(
    "ul",
    overlap ? "calls overlapping" : "calls",
    overlap && element("li", "quiet", element("span", "", "time →"), element("span", "", "These calls overlap.")),
    earlierCalls > 0 &&
      element("li", "quiet", overlap && element("span", ""), `${counted(earlierCalls, "earlier call")}, then:`),
    ...calls.map(row),
  );
}

function bar({ from, to }: CallView): HTMLElement {
  const span = element("span", "bar");
  span.style.marginLeft = `${100 * from}%`;
  span.style.width = `${100 * (to - from)}%`;
  return element("span", "track", span);
}
