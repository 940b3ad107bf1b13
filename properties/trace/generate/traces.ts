import fc from "fast-check";
import type { Step, Trace } from "../schema.js";
import { seeds, weighted } from "./choices.js";
import type { Mix } from "./mixes.js";
import { type MoveName, movesOf } from "./moves/index.js";
import { joined } from "./moves/steps.js";
import { type Style, styleOf } from "./style.js";

/** Scales a move's weight for one phase. In tenths, since weights must be whole. */
const leaning = fc.constantFrom(0, 3, 10, 10, 10, 30);

type Moves = ReturnType<typeof movesOf>;
type Weights = readonly [MoveName, number][];

function stepsOf({ weights, phaseMoves, last }: Mix, style: Style): fc.Arbitrary<Step[]> {
  const moves = movesOf(style);
  const entries = (Object.entries(weights) as [MoveName, number][]).filter(([, weight]) => weight > 0);
  const steps = phaseMoves === "deck" ? deck(moves, entries) : phases(moves, entries, phaseMoves);
  return last ? joined(steps, moves[last]()) : steps;
}

function deck(moves: Moves, entries: Weights): fc.Arbitrary<Step[]> {
  const cards = entries.flatMap(([name, count]) => Array<fc.Arbitrary<Step[]>>(count).fill(moves[name]()));
  const hand = { minLength: Math.ceil(cards.length / 4), maxLength: Math.ceil(cards.length / 2) };
  return fc.shuffledSubarray(cards, hand).chain((order) => joined(...order));
}

function phases(moves: Moves, entries: Weights, phaseMoves: number): fc.Arbitrary<Step[]> {
  const phase = fc.array(leaning, { minLength: entries.length, maxLength: entries.length }).chain((leanings) => {
    // One more than the product, so that no phase is left without a move.
    const choices = entries.map(([name, weight], at) => {
      const move = fc.constant(name).chain(moves[name]);
      return [Math.round(10 * weight * (leanings[at] as number)) + 1, move] as const;
    });
    return fc.array(weighted(...choices), { minLength: 2, maxLength: phaseMoves, size: "max" });
  });
  return fc.array(phase, { minLength: 1, maxLength: 3 }).map((drawn) => drawn.flat(2));
}

/** Traces of a mix. They shrink best with `shrink`, which knows what their steps mean. */
export function traces(mix: Mix): fc.Arbitrary<Trace> {
  const latencyMs = fc.constantFrom(...(mix.latenciesMs ?? [0]));
  return fc.record({ style: styleOf(mix), seed: seeds, latencyMs }).chain(({ style, seed, latencyMs }) =>
    stepsOf(mix, style).map(
      (steps): Trace => ({
        version: 1,
        seed,
        disk: mix.disk,
        latencyMs: latencyMs || undefined,
        options: style.options,
        steps,
      }),
    ),
  );
}

/** Prepends 300 kills to the trace. Each open may reserve a block of ids, so later ids are large. */
export function aged(trace: Trace): Trace {
  return { ...trace, steps: [{ op: "crash", by: "kill", times: 300 }, ...trace.steps] };
}

export function generateTrace(mix: Mix, seed: number): Trace {
  return sample(traces(mix), seed);
}

export function sample(arbitrary: fc.Arbitrary<Trace>, seed: number): Trace {
  // fast-check keeps 32 bits of a seed, so the rest picks among the values that follow.
  const path = String(Math.floor(seed / 2 ** 32) % 1024);
  const [trace] = fc.sample(arbitrary, { seed: seed | 0, path, numRuns: 1, unbiased: true });
  // As it would be read back from a file, with no field left undefined.
  return JSON.parse(JSON.stringify(trace));
}
