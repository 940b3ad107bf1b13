import { RABBIT_SERVER } from "../../rabbitmq/node.js";
import type { Peer } from "../peers.js";
import { openBullMq } from "./bullmq.js";
import { openCeiling } from "./ceiling.js";
import { openLevel } from "./level.js";
import { openLmdb } from "./lmdb.js";
import { openPlainjob } from "./plainjob.js";
import { openRabbit } from "./rabbitmq.js";
import { openSqlite } from "./sqlite.js";
import { type JobQueue, movesJobs, type Site, type Store, type Workload } from "./store.js";
import { openBatches, openClients, openSingles, openStreams, openWork } from "./varq.js";

export interface Subject {
  readonly role: "varq" | "embedded store" | "job queue" | "broker" | "ceiling";
  /** For the rows that move windows. */
  readonly store?: (site: Site) => Promise<Store>;
  /** For the rows of independent clients. */
  readonly jobs?: (site: Site) => Promise<JobQueue>;
  /** Narrows the rows that it takes part in. */
  readonly enters?: (workload: Workload) => boolean;
  readonly packages?: readonly Peer[];
  readonly program?: string;
}

const subjects = {
  varq: { role: "varq", store: openBatches, jobs: (site) => (site.kind === "clients" ? openClients : openWork)(site) },
  "varq-single": { role: "varq", store: openSingles },
  "varq-stream": {
    role: "varq",
    store: openStreams,
    // A stream chooses its own window for publishing, and it is a large one.
    enters: ({ kind, window }) => kind === "drain" || (kind === "publish" && window >= 1024),
  },
  sqlite: { role: "embedded store", store: openSqlite, packages: ["better-sqlite3"] },
  lmdb: { role: "embedded store", store: openLmdb, packages: ["lmdb"] },
  level: { role: "embedded store", store: openLevel, packages: ["classic-level"] },
  plainjob: { role: "job queue", jobs: openPlainjob, packages: ["plainjob", "better-sqlite3"] },
  bullmq: { role: "job queue", jobs: openBullMq, packages: ["bullmq"], program: "redis-server" },
  rabbitmq: {
    role: "broker",
    store: openRabbit,
    enters: ({ kind }) => kind === "publish" || kind === "drain",
    packages: ["amqplib"],
    program: RABBIT_SERVER,
  },
  ceiling: { role: "ceiling", store: openCeiling },
} satisfies Record<string, Subject>;

export type SubjectName = keyof typeof subjects;
export const SUBJECTS: Record<SubjectName, Subject> = subjects;
export const SUBJECT_NAMES = Object.keys(subjects) as SubjectName[];

export function enters(name: SubjectName, workload: Workload): boolean {
  const subject = SUBJECTS[name];
  return (movesJobs(workload) ? "jobs" : "store") in subject && (subject.enters?.(workload) ?? true);
}
