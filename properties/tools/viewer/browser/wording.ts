// What the page says about each lane, step and move.
import type { State } from "../../../../model/index.js";
import type { Frame, Move, Place } from "../recording.js";

/** In the order drawn: oldest first. */
export const LANE_ROLES: Readonly<Record<Place, string>> = {
  unacked: "delivered",
  returned: "ready again",
  q4: "oldest α",
  q3: "older β γ",
  delta: "only δ",
  q2: "newer β γ",
  q1: "newest α",
};

export const LETTERS: Readonly<Record<State, string>> = { alpha: "α", beta: "β", gamma: "γ", delta: "δ" };

export const REASONS: Readonly<Record<Move["kind"], string>> = {
  "publish → q4": "q3 was empty, so no message waits further back, and a new one can join the front lane.",
  "publish → q1": "q3 holds older messages, so a new one must wait at the very back, where it cannot overtake them.",
  "held → disk":
    "Memory was over the limit. Bodies that were already delivered leave RAM first: most will be acked and never read again.",
  "q1 → q2":
    "Memory was over the limit, so the body leaves RAM. Delta holds older messages, so the index entry waits behind them, in q2.",
  "q1 → q3":
    "Memory was over the limit, so the body leaves RAM. Delta is empty, so the index entry goes straight to the tail of q3.",
  "q4 → q3":
    "Memory was over the limit and q1 had nothing to give. q4's newest body leaves RAM, and goes to the head of q3, since it is older than all of q3.",
  "q3 → delta":
    "Memory was still over the limit, so the index entry leaves RAM too. q3 gives up its tail, but always keeps the index page that its head is in.",
  "q2 → delta":
    "Memory was still over the limit and q3 had nothing to spare, so the index entry at the head of q2 leaves RAM and joins the end of delta.",
  "delta → q3":
    "The fetch emptied q3, so one index page is read to refill it. That cannot wait: a publish that saw an empty q3 would overtake delta.",
  "q2 → q3": "Delta is used up, so nothing lies between q3 and q2 any more, and they join. No disk is touched.",
  "q1 → q4": "The last message on disk has gone, so the newest alphas are now the oldest. No disk is touched.",
  "q4 → consumer": "A fetch takes the oldest ready message. In q4 its body is in RAM, so there is nothing to read.",
  "q3 → consumer":
    "q4 is empty, so the oldest ready message heads q3. Its body is read from disk, handed over and not kept.",
  "returned → consumer": "The oldest ready message is one that was requeued, was revived or fell due.",
  "consumer → returned":
    "A requeued message gets its old place back: ahead of the five lanes, by id. Its body stays where it is.",
  "recovery → q3":
    "RAM did not outlive the process. Opening loads only the first live index page, so its messages start as gammas.",
  "recovery → delta": "The rest of the backlog stays on disk, so a long queue needs no more RAM to open.",
};

/** Why the model has no lanes to show. */
export const UNMODELLED: Readonly<Record<NonNullable<Frame["unmodelled"]>, string>> = {
  closed: "No queue is open.",
  inFlight: "A call is in flight, so the lanes are not compared with the model.",
  fault: "The disk has failed or filled since the queue was opened, so the lanes are not compared with the model.",
  large: "The queue is too long for the model to follow its lanes.",
  paging:
    "The engine's counts do not say which messages it has paged out or dropped, so the model has lost track of the lanes.",
};
