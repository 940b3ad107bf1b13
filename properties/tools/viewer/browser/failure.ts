import type { Failure } from "../../../drivers/engine/result.js";
import type { Frame } from "../recording.js";
import { type Child, element } from "./dom.js";
import { number } from "./format.js";
import { LANE_ROLES, LETTERS } from "./wording.js";

type Counts = Readonly<Record<string, number>>;

/** The broken promise, and the model beside the engine. */
export function failurePanel({ promise, expected, actual }: Failure, { model, engine }: Frame): Child[] {
  const side = (name: string, text: string): HTMLElement =>
    element("div", "", element("h3", "", name), element("pre", "", text));
  const panel = [
    element("h2", "", `✗ ${promise}`),
    element(
      "div",
      "sides",
      side("The model expects", expected),
      side(`The ${engine ? "engine" : "queue"} gives`, actual),
    ),
  ];
  if (!model || !engine?.stats) return panel;
  const { lanes, states, unacked } = engine.stats;
  const modelLanes = Object.fromEntries(Object.entries(model.lanes).map(([place, { count }]) => [place, count]));
  const tables = [
    comparison(Object.keys(LANE_ROLES), modelLanes, { ...lanes, unacked }, "lanes"),
    comparison(Object.keys(LETTERS), model.states, states, "states"),
  ];
  return [
    ...panel,
    element("div", "sides", ...tables.map((table) => element("div", "scrolls", table))),
    element("p", "quiet", "The lanes below are the model's."),
  ];
}

function comparison(names: readonly string[], model: Counts, engine: Counts, title: string): HTMLElement {
  const row = (label: string, tag: string, text: (name: string) => string): HTMLElement => {
    const cells = names.map((name) => element(tag, model[name] === engine[name] ? "" : "differs", text(name)));
    return element("tr", "", element("th", "", label), ...cells);
  };
  return element(
    "table",
    "",
    row(title, "th", (name) => name),
    row("model", "td", (name) => number(model[name] ?? 0)),
    row("engine", "td", (name) => `${model[name] === engine[name] ? "" : "≠ "}${number(engine[name] ?? 0)}`),
  );
}
