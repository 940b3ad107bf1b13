import { join } from "node:path";
import { startRabbit } from "../../rabbitmq/node.js";
import { medianOfEach } from "../lab/gauges.js";
import type { Child, Lab } from "../lab/lab.js";
import { MIB } from "../lab/load.js";
import { installPeer } from "../peers.js";
import { bytes, progress } from "../report/text.js";
import { enters, SUBJECTS, type SubjectName } from "../subjects/index.js";
import type { Workload } from "../subjects/store.js";
import { type Figures, measure, RATES_MODULE } from "./rates.js";

export interface Plan {
  readonly workloads: readonly Workload[];
  readonly subjects: readonly SubjectName[];
  readonly rounds: number;
  readonly sampleMs: number;
  readonly backlog?: number | undefined;
  /** Bounds the default backlog of a drain, which syncs once a window. */
  readonly mostWindows?: number;
  /** A command that runs each subject's process. */
  readonly wrapper?: readonly string[];
}

export interface Row extends Workload {
  readonly samples: Partial<Record<SubjectName, Figures[]>>;
  readonly medians: Partial<Record<SubjectName, Figures>>;
}

/** RabbitMQ gets this share of the backlog, since filling all of it would take most of the run. */
const BROKER_SHARE = 1 / 32;
const WARM_UP_SHARE = 1 / 2;

export function nameOf({ kind, size, window }: Workload): string {
  return `${kind === "cold" ? "cold drain" : kind} ${bytes(size)} × ${window}`;
}

function backlogOf({ kind, size, window }: Workload, mostWindows = 4000): number {
  if (kind === "steady") return Math.max(window, Math.min(20_000, (16 * MIB) / size));
  return Math.min(400_000, (128 * MIB) / size, mostWindows * window);
}

/** Each subject keeps one process. They take turns within each row, and a different one goes first in each round. */
export async function compare(lab: Lab, plan: Plan): Promise<Row[]> {
  const subjects = plan.subjects.filter((subject) => plan.workloads.some((workload) => enters(subject, workload)));
  for (const subject of subjects) SUBJECTS[subject].packages?.forEach(installPeer);
  const children = new Map(subjects.map((subject) => [subject, lab.spawn(plan.wrapper)]));
  const broker = children.has("rabbitmq") ? await startRabbit(join(lab.data, "rabbitmq")) : undefined;

  const sample = (subject: SubjectName, workload: Workload, share: number): Promise<Figures | undefined> => {
    const whole = (plan.backlog ?? backlogOf(workload, plan.mostWindows)) * (subject === "rabbitmq" ? BROKER_SHARE : 1);
    const backlog = Math.max(workload.window, Math.ceil(whole * share));
    const job = { ...workload, subject, seconds: (plan.sampleMs / 1000) * share, backlog, amqpUrl: broker?.url };
    const child = children.get(subject) as Child;
    return lab.inDirectory((directory) => child.run(RATES_MODULE, measure, { ...job, directory }));
  };
  const entrants = (workload: Workload, round: number): SubjectName[] => {
    const entered = subjects.filter((subject) => enters(subject, workload));
    const first = round % entered.length;
    return [...entered.slice(first), ...entered.slice(0, first)];
  };

  const rows: Row[] = plan.workloads.map((workload) => ({ ...workload, samples: {}, medians: {} }));
  try {
    for (const workload of plan.workloads.filter(({ size }) => size === plan.workloads[0]?.size)) {
      for (const subject of entrants(workload, 0)) await sample(subject, workload, WARM_UP_SHARE);
    }
    for (let round = 0; round < plan.rounds; round++) {
      for (const { samples, medians, ...workload } of rows) {
        progress(`round ${round + 1} of ${plan.rounds}: ${nameOf(workload)}`);
        for (const subject of entrants(workload, round)) {
          const figures = await sample(subject, workload, 1);
          if (figures === undefined) continue;
          samples[subject] = [...(samples[subject] ?? []), figures];
          medians[subject] = medianOfEach(samples[subject]);
        }
      }
    }
    return rows;
  } finally {
    await Promise.all([broker?.kill(), ...[...children.values()].map((child) => child.stop())]);
  }
}
