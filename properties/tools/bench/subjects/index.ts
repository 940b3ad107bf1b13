import type { Peer } from "../peers.js";
import { openBare, openBareAsync } from "./bare.js";
import { openLevel } from "./level.js";
import { openLmdb } from "./lmdb.js";
import { openRabbit } from "./rabbitmq.js";
import { openSqlite } from "./sqlite.js";
import type { OpenStore } from "./store.js";
import { openBatches, openSingles, openStreams } from "./varq.js";

export interface Subject {
  readonly role: "varq" | "embedded peer" | "limit" | "broker";
  readonly open: OpenStore;
  readonly needs?: Peer;
}

const subjects = {
  varq: { role: "varq", open: openBatches },
  "varq-single": { role: "varq", open: openSingles },
  "varq-stream": { role: "varq", open: openStreams },
  sqlite: { role: "embedded peer", open: openSqlite, needs: "better-sqlite3" },
  lmdb: { role: "embedded peer", open: openLmdb, needs: "lmdb" },
  level: { role: "embedded peer", open: openLevel, needs: "classic-level" },
  bare: { role: "limit", open: openBare },
  "bare-async": { role: "limit", open: openBareAsync },
  rabbitmq: { role: "broker", open: openRabbit, needs: "amqplib" },
} satisfies Record<string, Subject>;

export type SubjectName = keyof typeof subjects;
export const SUBJECTS: Record<SubjectName, Subject> = subjects;
export const SUBJECT_NAMES = Object.keys(subjects) as SubjectName[];
