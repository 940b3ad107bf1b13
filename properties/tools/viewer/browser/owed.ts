// What the queue should hold, as the spec lists it.
import type { Frame, OwedMessage } from "../recording.js";
import { type Child, element } from "./dom.js";
import { number } from "./format.js";

export function owedPanel({ owed, model, inferred }: Frame, suspects: readonly number[]): Child[] {
  if (!owed || owed.groups.length === 0) return [];
  const chip = ({ id, persistent, isInDoubt, detail }: OwedMessage): HTMLElement => {
    const kind = `chip ${isInDoubt ? "doubt" : ""} ${id !== null && suspects.includes(id) ? "suspect" : ""}`;
    const name = element("span", persistent ? "id" : "id transient", String(id ?? "no id yet"));
    return element("span", kind, name, isInDoubt && " maybe", detail && element("span", "quiet", ` ${detail}`));
  };
  const rows = owed.groups.map(({ name, count, oldest, newest }) => {
    const hidden = count - oldest.length - newest.length;
    const middle = hidden > 0 && element("span", "quiet", `${number(hidden)} more`);
    const heading = element("b", "", name, element("span", "count", number(count)));
    return element("p", "chips", heading, ...oldest.map(chip), middle, ...newest.map(chip));
  });
  const when = owed.isBefore ? "just before the answer that breaks the promise" : "after this step";
  return [
    element("h2", "", `What the queue should hold ${when}${(model ?? inferred) ? ", outside the lanes" : ""}`),
    ...rows,
    owed.states > 1 &&
      element("p", "quiet", `This is one of ${number(owed.states)} states that the answers so far allow.`),
  ];
}
