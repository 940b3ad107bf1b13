import type { Style } from "../style.js";
import { callsOf } from "./calls.js";
import { failureMoves } from "./failures.js";
import { lastWordMoves } from "./last-words.js";
import { magnitudeMoves } from "./magnitudes.js";
import { ordealMoves } from "./ordeals.js";
import { plainMoves } from "./plain.js";
import { retryMoves } from "./retries.js";
import { shortcutMoves } from "./shortcuts.js";
import { sparseBacklogMoves } from "./sparse-backlog.js";
import { stallMoves } from "./stalls.js";
import { trafficMoves } from "./traffic.js";

/** The moves that a trace is drawn from. Each is built only if the trace draws on it. */
export function movesOf(style: Style) {
  const calls = callsOf(style);
  return {
    ...plainMoves(calls),
    ...trafficMoves(calls),
    ...shortcutMoves(calls),
    ...magnitudeMoves(calls),
    ...failureMoves(calls),
    ...ordealMoves(calls),
    ...stallMoves(calls),
    ...sparseBacklogMoves(calls),
    ...retryMoves(calls),
    ...lastWordMoves(calls),
  };
}

export type MoveName = keyof ReturnType<typeof movesOf>;
