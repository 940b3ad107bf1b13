// The settings drawn once for a trace. Runs with different biases reach more states than runs that all mix evenly.
import fc from "fast-check";
import type { TraceOptions } from "../schema.js";
import { between, sometimes, weighted } from "./choices.js";
import type { Mix } from "./mixes.js";

export interface Style {
  readonly options: TraceOptions;
  readonly sizes: keyof ReturnType<typeof sizePalettes>;
  readonly transientPercent: number;
  readonly unawaitedPercent: number;
  /** The percentage of publishes that have each of these. */
  readonly labels?: { readonly headers: number; readonly delayMs: number; readonly ttlMs: number };
}

/** Tiny pages and segments reach in twenty steps what the defaults reach in a million. */
export const tinyOptions: fc.Arbitrary<TraceOptions> = fc.record({
  pageEntries: weighted<number | undefined>([8, between(1, 4)], [2, between(5, 24)], [1, undefined]),
  segmentBytes: weighted([5, 1024], [3, between(1025, 4096)], [2, 16_384], [1, 131_072]),
  readAheadBytes: weighted<number | undefined>([6, 0], [2, between(1, 4096)], [2, undefined]),
  memoryLimit: weighted<number | undefined>(
    [4, undefined],
    [1, 0],
    [3, between(500, 8000)],
    [1, between(8000, 80_000)],
  ),
  maxMessageBytes: sometimes(6, between(10, 900)),
  // The runner raises it to the least that the engine takes.
  diskLimit: sometimes(8, between(4096, 12_000)),
});

const defaultOptions: fc.Arbitrary<TraceOptions> = fc.record({ readAheadBytes: sometimes(30, 0) });

export function sizePalettes({ segmentBytes = 65_536, maxMessageBytes }: TraceOptions) {
  const small = between(10, 120);
  const medium = between(120, 700);
  // Some size in this range fills a segment exactly, whatever the format's overhead.
  const nearSegment = between(segmentBytes - 160, segmentBytes + 8);
  const edge = maxMessageBytes === undefined ? between(1, 9) : between(maxMessageBytes, maxMessageBytes + 1);
  return {
    tiny: weighted<number>([2, 0], [3, between(1, 9)], [6, between(10, 24)]),
    small: weighted<number>([1, 0], [1, edge], [14, small]),
    medium: weighted<number>([1, 0], [3, small], [12, medium]),
    mixed: weighted<number>(
      [2, 0],
      [1, edge],
      [6, small],
      [5, medium],
      [2, nearSegment],
      [1, between(700, 3 * segmentBytes)],
    ),
  };
}

export function styleOf(mix: Mix): fc.Arbitrary<Style> {
  const { defaultsPercent = 3, transientPercents = [0, 0, 30, 50, 100], unawaitedPercents = [0] } = mix;
  return fc.record({
    options: weighted([100 - defaultsPercent, tinyOptions], [defaultsPercent, defaultOptions]),
    sizes: weighted([1, "tiny"], [3, "small"], [3, "medium"], [3, "mixed"]),
    transientPercent: fc.constantFrom(...transientPercents),
    unawaitedPercent: fc.constantFrom(...unawaitedPercents),
    ...(mix.timedPercents && {
      labels: fc.record({
        headers: fc.constantFrom(10, 30, 90),
        delayMs: fc.constantFrom(...mix.timedPercents),
        ttlMs: fc.constantFrom(...mix.timedPercents),
      }),
    }),
  });
}
