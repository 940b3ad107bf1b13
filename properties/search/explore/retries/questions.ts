// Every call that can be made, and every answer that could be given to it, right or wrong.
import { spec } from "../../../../model/index.js";
import type { Fact, Facts } from "./facts.js";

export interface RetryBounds {
  /** The most messages at one time. */
  readonly messages: number;
  /** The wall clock moves among this many readings, either way. */
  readonly ticks: number;
  /** The most attempts of one message, between revivals. */
  readonly attempts: number;
  /** Changes that no flush has covered, at one time. */
  readonly unflushed: number;
}

export interface Question {
  readonly call: spec.Call;
  readonly answers: readonly Omit<spec.Answer, "outcome">[];
}

type MayBegin = (list: readonly spec.Received[]) => boolean;

const BODY = Buffer.alloc(1);
const TIMES: readonly Pick<spec.Message, "delayMs" | "ttlMs">[] = [
  {},
  { delayMs: 1 },
  { ttlMs: 1 },
  { delayMs: 1, ttlMs: 2 },
];

const upTo = (most: number): number[] => Array.from({ length: most + 1 }, (_, count) => count);
const plainly = (call: spec.Call): Question => ({ call, answers: [{}] });
const seen = ({ id }: Fact, attempts: number, state?: spec.State, dueAt?: number): spec.Received => ({
  handle: id,
  id,
  body: BODY,
  attempts,
  state,
  dueAt,
});

/** `serial` is that of the next publish. Only times that the clock can reach are asked for. */
export function questionsIn(facts: Facts, tick: number, serial: number, bounds: RetryBounds): Question[] {
  const isReached = (ms = 0): boolean => tick + ms < bounds.ticks;
  const counts = upTo(bounds.messages);
  const deliveries = facts.flatMap((fact) => upTo(bounds.attempts + 1).map((count) => [seen(fact, count)]));
  const revive = (ids?: number[]): Question => ({
    call: { op: "revive", ids },
    answers: counts.map((revived) => ({ revived })),
  });
  const questions: Question[] = [
    { call: { op: "fetch" }, answers: [[], ...deliveries].map((received) => ({ received })) },
    { call: { op: "purge" }, answers: counts.map((purged) => ({ purged })) },
    plainly({ op: "flush" }),
    revive(),
    ...spec.STATES.map((from) => ({
      call: { op: "browse", from } as const,
      answers: lists(facts, (fact) => [seen(fact, fact.status.attempts + 1, from)]),
    })),
  ];
  for (const times of facts.length < bounds.messages ? TIMES : []) {
    if (!isReached(times.ttlMs ?? times.delayMs)) continue;
    const messages = [{ serial, body: BODY, persistent: true, ...times }];
    questions.push({ call: { op: "publish", messages }, answers: [{ ids: [serial] }] });
  }
  for (const { id, status } of facts) {
    const handles = [id];
    if (status.state === "dead") questions.push(revive(handles));
    if (status.state !== "unacked") continue;
    questions.push(plainly({ op: "ack", handles }), plainly({ op: "requeue", handles }));
    questions.push(plainly({ op: "bury", handles, reason: "" }));
    if (isReached(1)) questions.push(plainly({ op: "requeue", handles, delayMs: 1 }));
  }
  return questions;
}

/** The lists that an open might show. To bound their number, a list is extended only while `mayBegin` accepts it. */
export function openingOf(facts: Facts, { attempts, ticks }: RetryBounds, mayBegin: MayBegin): Question {
  const ways = (fact: Fact): spec.Received[] =>
    upTo(attempts).flatMap((earlier) => [
      seen(fact, earlier + 1, "ready"),
      seen(fact, earlier + 1, "dead"),
      ...upTo(ticks - 2).map((tick) => seen(fact, earlier + 1, "delayed", tick + 1)),
    ]);
  return { call: { op: "list" }, answers: lists(facts, ways, mayBegin) };
}

/** Each message is left out, or shown in one of its `ways`. */
function lists(facts: Facts, ways: (fact: Fact) => spec.Received[], mayBegin?: MayBegin): Question["answers"] {
  let all: spec.Received[][] = [[]];
  for (const options of facts.map(ways)) {
    const open = mayBegin ? all.filter(mayBegin) : all;
    all = open.flatMap((list) => [list, ...options.map((one) => [...list, one])]);
  }
  return all.map((received) => ({ received }));
}

export function describeExchange(call: spec.Call, { received, purged, revived }: Question["answers"][number]): string {
  const { op, ...given } = call;
  const details = "messages" in call ? { ...call.messages[0], body: undefined, persistent: undefined } : given;
  const shown = received?.map(({ id, attempts, state, dueAt }) => ({ id, attempts, state, dueAt }));
  const answer = shown ?? purged ?? revived;
  const asked = Object.entries(details).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  return [op, ...asked, ...(answer === undefined ? [] : ["gives", JSON.stringify(answer)])].join(" ");
}
