// Draws the broken promise, with links to the steps that moved the messages it names.
import type { QueueStats } from "../../../../impl/types.js";
import type { Frame, ModelView, Recording, Trail } from "../recording.js";
import { stepLink } from "./address.js";
import { type Child, element, table } from "./dom.js";
import { listed, number } from "./format.js";
import { LANE_ROLES, LETTERS } from "./wording.js";

type Counts = Readonly<Record<string, number>>;

export function failurePanel({ failure, trails, compared, explanation }: Recording, { model, engine }: Frame): Child[] {
  if (!failure) return [];
  const side = (name: string, text: string): HTMLElement =>
    element("div", "", element("h3", "", name), element("pre", "", text));
  const sides = [side("Expected", failure.expected), side(`The ${engine ? "engine" : "queue"} gives`, failure.actual)];
  return [
    element("h2", "", `✗ ${failure.promise}`),
    element("div", "sides", ...sides),
    ...trails.map((trail) => trailLine(trail, failure.stepIndex + 1)),
    explanation && element("pre", "explanation", explanation),
    ...(model && compared ? comparison(model, compared.stats, compared.isBehind) : []),
  ];
}

/** The last step before the failure in which anything happened to the message. */
const lastMove = ({ stops }: Trail, failing: number): Trail["stops"][number] | undefined =>
  stops.findLast(({ step }) => step < failing);

function trailLine(trail: Trail, failing: number): HTMLElement {
  const last = lastMove(trail, failing);
  const stops = trail.stops.map((stop) =>
    element(
      "li",
      stop === last ? "last" : "",
      stepLink(stop.step),
      `: ${stop.text}`,
      stop === last && " (its last move)",
    ),
  );
  return element("div", "trail", element("b", "", `Message ${trail.id}`), element("ol", "", ...stops));
}

/** For a step before the failure in which a message at fault moved for the last time. */
export function clue({ failure, trails }: Recording, { number: step, moves }: Frame): Child[] {
  if (!failure) return [];
  const failing = failure.stepIndex + 1;
  const ids = trails.filter((trail) => lastMove(trail, failing)?.step === step).map(({ id }) => id);
  if (ids.length === 0) return [];
  return [
    element("b", "", `${ids.length === 1 ? "Message" : "Messages"} ${listed(ids)} last moved here`),
    ", before the failure in ",
    stepLink(failing),
    ".",
    moves.length > 0 &&
      " The lanes show where the model put them. The engine tells only its counts, so it may have put them elsewhere.",
  ];
}

function comparison(model: ModelView, { lanes, states, unacked }: QueueStats, isBehind: boolean): Child[] {
  const modelLanes = Object.fromEntries(Object.entries(model.lanes).map(([place, { count }]) => [place, count]));
  const pairs = [
    ["lanes", Object.keys(LANE_ROLES), modelLanes, { ...lanes, unacked }],
    ["states", Object.keys(LETTERS), model.states, states],
  ] as [string, string[], Counts, Counts][];
  const when = isBehind ? "Just before the failure" : "At the failure";
  if (pairs.every(([, names, ours, theirs]) => names.every((name) => ours[name] === theirs[name]))) {
    return [element("p", "quiet", `${when}, the engine and the model have the same counts in every lane and state.`)];
  }
  return [
    element("p", "", `${when}, the engine's counts differ from the model's:`),
    element("div", "sides", ...pairs.map((pair) => countsTable(...pair))),
  ];
}

function countsTable(title: string, names: readonly string[], model: Counts, engine: Counts): HTMLElement {
  const row = (label: string, text: (name: string) => string): HTMLElement => {
    const cells = names.map((name) => element("td", model[name] === engine[name] ? "" : "differs", text(name)));
    return element("tr", "", element("th", "", label), ...cells);
  };
  return table(
    [title, ...names],
    [
      row("model", (name) => number(model[name] ?? 0)),
      row("engine", (name) => `${model[name] === engine[name] ? "" : "≠ "}${number(engine[name] ?? 0)}`),
    ],
  );
}
