import type { Breach } from "../../../model/spec/index.js";
import { type Event, type History, judge } from "../../history/index.js";
import type { Failure } from "../engine/result.js";
import { PROMISES } from "./broken.js";
import { rulesOf } from "./contract.js";
import type { BrokenProperty } from "./host/protocol.js";
import type { Entry } from "./session.js";
import { count, type Setup } from "./stage.js";

export const historyOf = (entries: readonly Entry[]): History => entries.flatMap(({ event }) => event ?? []);

/** Gives the first answer that the spec, or a property of the target's own, rules out. */
export async function judgeEntries(entries: readonly Entry[], setup: Setup): Promise<Failure | "unjudged" | undefined> {
  const history = historyOf(entries);
  const verdict = judge(history, rulesOf(setup.terms));
  count(setup, "histories");
  if (verdict.kind === "holds") return setup.terms.properties.length > 0 ? judgeOwn(history, setup) : undefined;
  if (verdict.kind === "unjudged") return "unjudged";
  const start = entries.findIndex(({ event }) => event?.kind === "start" && event.key === verdict.key);
  const { rule, expected, actual } = lostOrLate(verdict.breach, historyOf(entries.slice(start)));
  const { stepIndex } = entries[start] as Entry;
  return { promise: PROMISES[rule as keyof typeof PROMISES], stepIndex, expected, actual };
}

/** A skipped message is out of order if it is delivered later, and lost if it never is. */
function lostOrLate(breach: Breach, later: History): Breach {
  const { overtaken } = breach;
  const brings = (event: Event) => event.kind === "end" && event.received?.[0]?.body?.equals(overtaken?.body as Buffer);
  return overtaken && !later.some(brings) ? overtaken.loss : breach;
}

async function judgeOwn(history: History, { hosts, terms, trace }: Setup): Promise<Failure | undefined> {
  const host = await hosts.take({ isRecorded: false, isNew: false });
  const answer = await host.call({ id: 0, call: { name: "judge", history } }, terms.timeoutMs);
  await (answer.varq === "returned" ? hosts.giveBack(host) : hosts.discard(host));
  if (answer.varq !== "returned") throw new Error("One of the target's `properties` hung, or ended its process.");
  const broken = answer.value as BrokenProperty | undefined;
  const stepIndex = trace.steps.length;
  return broken && { promise: `Own: ${broken.name}`, stepIndex, expected: "it holds", actual: broken.actual };
}

/** A line for each event. */
export function describeHistory(history: History): string {
  const sized = (body?: Buffer): string => `${body?.length} B, ${body?.toString("hex", 0, 12)}`;
  const line = (event: Event): string => {
    if (event.kind === "stop") return `stop: ${event.by}`;
    if (event.kind === "end") {
      const got = event.received?.map(({ body }) => ` with ${sized(body)}`).join() ?? "";
      return `  call ${event.key} ${event.outcome}${event.received?.length === 0 ? " with nothing" : got}`;
    }
    const { call } = event;
    const messages = call.op === "publish" ? call.messages.map((one) => ` ${one.serial}: ${sized(one.body)}`) : [];
    return `call ${event.key}: ${call.op}${messages}${"handles" in call ? ` what call ${call.handles} gave` : ""}`;
  };
  return history.map(line).join("\n");
}
