import { join } from "node:path";
import { type RabbitNode, startRabbit } from "../../rabbitmq/node.js";
import { median } from "../lab/gauges.js";
import type { Child, Lab } from "../lab/lab.js";
import { MIB } from "../lab/load.js";
import { installPeer } from "../peers.js";
import { bytes, progress } from "../report/text.js";
import { SUBJECTS, type SubjectName } from "../subjects/index.js";
import { measureRate, RATES_MODULE, type Workload } from "./rates.js";

export interface Plan {
  readonly workloads: readonly Workload[];
  readonly subjects: readonly SubjectName[];
  readonly rounds: number;
  readonly sampleMs: number;
  readonly backlog?: number | undefined;
}

export interface Row extends Workload {
  /** Messages a second: each round's, and their median. */
  readonly samples: Partial<Record<SubjectName, number[]>>;
  readonly rates: Partial<Record<SubjectName, number>>;
}

export const BACKLOG = { messages: 750_000, bytes: 192 * MIB } as const;
/** RabbitMQ would spend most of the run filling a whole backlog. */
const BROKER_SHARE = 1 / 32;
/** A stream chooses its own window, so it publishes only in rows with at least this one. */
const STREAM_WINDOW = 1024;
const WARM_UP = { seconds: 0.05, share: 1 / 16 };

export function nameOf({ kind, size, window }: Workload): string {
  return `${kind === "cold" ? "cold drain" : kind} ${bytes(size)} × ${window}`;
}

/** Each subject keeps one process. They take turns within each row, and the first turn moves on each round. */
export async function compare(lab: Lab, plan: Plan): Promise<Row[]> {
  for (const subject of plan.subjects) if (SUBJECTS[subject].needs) installPeer(SUBJECTS[subject].needs);
  const children = new Map<SubjectName, Child>(plan.subjects.map((subject) => [subject, lab.spawn()]));
  let broker: RabbitNode | undefined;
  const sample = (subject: SubjectName, workload: Workload, seconds: number, share: number) => {
    const whole = plan.backlog ?? Math.min(BACKLOG.messages, BACKLOG.bytes / workload.size);
    const backlog = Math.ceil(whole * share * (subject === "rabbitmq" ? BROKER_SHARE : 1));
    const job = { ...workload, subject, seconds, backlog, amqpUrl: broker?.url };
    const child = children.get(subject) as Child;
    return lab.inDirectory((directory) => child.run(RATES_MODULE, measureRate, { ...job, directory }));
  };

  const rows: Row[] = plan.workloads.map((workload) => ({ ...workload, samples: {}, rates: {} }));
  try {
    if (children.has("rabbitmq")) broker = await startRabbit(join(lab.data, "rabbitmq"));
    for (const workload of plan.workloads.filter(({ size }) => size === plan.workloads[0]?.size)) {
      for (const subject of entrants(plan, workload, 0))
        await sample(subject, workload, WARM_UP.seconds, WARM_UP.share);
    }
    for (let round = 0; round < plan.rounds; round++) {
      for (const { samples, rates, ...workload } of rows) {
        progress(`round ${round + 1} of ${plan.rounds}: ${nameOf(workload)}`);
        for (const subject of entrants(plan, workload, round)) {
          const rate = await sample(subject, workload, plan.sampleMs / 1000, 1);
          if (rate === undefined) continue;
          samples[subject] = [...(samples[subject] ?? []), rate];
          rates[subject] = median(samples[subject]);
        }
      }
    }
    return rows;
  } finally {
    await Promise.all([broker?.kill(), ...[...children.values()].map((child) => child.stop())]);
  }
}

function entrants({ subjects }: Plan, { kind, window }: Workload, round: number): SubjectName[] {
  const eligible = subjects.filter((subject) => subject !== "bare-async" || kind === "publish");
  const entered = eligible.filter((subject) =>
    kind === "cold"
      ? subject === "varq" || ["embedded peer", "limit"].includes(SUBJECTS[subject].role)
      : subject !== "varq-stream" || kind === "drain" || window >= STREAM_WINDOW,
  );
  const first = round % entered.length;
  return [...entered.slice(first), ...entered.slice(0, first)];
}
