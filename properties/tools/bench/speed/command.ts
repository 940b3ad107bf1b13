import { spawnSync } from "node:child_process";
import { UsageError } from "../../../common/exit.js";
import type { Lab } from "../lab/lab.js";
import { MIB } from "../lab/load.js";
import type { Section } from "../report/section.js";
import { bytes, progress } from "../report/text.js";
import { SUBJECT_NAMES, SUBJECTS, type SubjectName } from "../subjects/index.js";
import { JOB_KINDS, type Workload } from "../subjects/store.js";
import { compare, type Plan, type Row } from "./compare.js";
import { judge } from "./goals.js";
import { states } from "./states.js";
import { rateTable } from "./table.js";
import { transient } from "./transient.js";

const WINDOWS: Record<Workload["kind"], readonly number[]> = {
  publish: [1, 64, 1024],
  steady: [1, 64, 1024],
  drain: [1024],
  cold: [1024],
  clients: [1, 64],
  work: [64],
  "work-headers": [64],
};
const KINDS = Object.keys(WINDOWS) as Workload["kind"][];
const SIZES = [64, 256, 4096, 65_536];
/** The one size of the workloads that do not try each of `SIZES`. */
const USUAL_SIZE = 256;
const MOST_WINDOW_BYTES = 256 * MIB;
const SLOW_SYNC_MS = 2;
// Positioned writes are slowed too, since on a file opened with O_DSYNC each is a sync.
const SLOWED_CALLS = "fsync,fdatasync,pwrite64,pwritev,pwritev2";
const SLOW_DISK = [
  ...["strace", "-f", "-qq", "--seccomp-bpf", "-o", "/dev/null", "-E", "UV_USE_IO_URING=0"],
  ...["-e", `trace=${SLOWED_CALLS}`, "-e", `inject=${SLOWED_CALLS}:delay_exit=${SLOW_SYNC_MS}ms`],
];

export const WORKLOADS = [...KINDS, "slow-disk", "transient", "states"] as const;

export interface SpeedOptions extends Pick<Plan, "rounds" | "sampleMs" | "backlog"> {
  readonly workloads: readonly (typeof WORKLOADS)[number][];
  readonly subjects?: readonly SubjectName[];
  readonly sizes?: readonly number[];
  readonly windows?: readonly number[];
}

export async function* speed(lab: Lab, options: SpeedOptions): AsyncGenerator<Section> {
  const { sizes, windows, rounds, sampleMs } = options;
  const chosen = (...kinds: Workload["kind"][]) => kinds.filter((kind) => options.workloads.includes(kind));
  const rowsOf = (kinds: Workload["kind"][], usualSizes = [USUAL_SIZE]): Workload[] =>
    (sizes ?? usualSizes).flatMap((size) =>
      kinds.flatMap((kind) => (windows ?? WINDOWS[kind]).map((window) => ({ kind, size, window }))),
    );
  const windowed = [...rowsOf(chosen("publish", "steady", "drain"), SIZES), ...rowsOf(chosen("cold"))];
  const crowded = rowsOf(chosen(...JOB_KINDS));
  const slowed = options.workloads.includes("slow-disk") ? rowsOf(["publish", "steady", "drain", "clients"]) : [];
  if ([...windowed, ...crowded, ...slowed].some(({ size, window }) => size * window > MOST_WINDOW_BYTES)) {
    throw new UsageError(`A window holds at most ${bytes(MOST_WINDOW_BYTES)}. Lower --sizes or --windows.`);
  }
  const subjects = options.subjects ?? SUBJECT_NAMES.filter((name) => installed(SUBJECTS[name].program));
  const run = (workloads: Workload[], plan?: Partial<Plan>): Promise<Row[]> =>
    compare(lab, { ...options, subjects, workloads, ...plan });

  const stores = await run(windowed);
  if (stores.length > 0) yield rateTable("windows", "Thousands of messages a second", stores, rounds);
  // The job queues are slower, and need longer for as many messages.
  const clients = await run(crowded, { sampleMs: 3 * sampleMs });
  if (clients.length > 0) yield rateTable("clients", "Thousands of messages a second", clients, rounds);
  // No peers, whose many unsynced writes would be slowed too.
  const slow =
    slowed.length > 0 && installed("strace")
      ? await run(slowed, { subjects: ["varq", "ceiling"], wrapper: SLOW_DISK, mostWindows: 200 })
      : [];
  if (slow.some(({ medians, window }) => (medians.ceiling?.rate ?? 0) > (window * 1000) / SLOW_SYNC_MS)) {
    throw new UsageError("strace did not slow the disk. Is it allowed to trace here?");
  }
  const caption = `Thousands of messages a second with ${SLOW_SYNC_MS} ms added to each sync`;
  if (slow.length > 0) yield rateTable("slow-disk", caption, slow, rounds);

  if (options.workloads.includes("transient")) yield await transient(lab, sizes?.[0] ?? USUAL_SIZE, rounds);
  if (options.workloads.includes("states")) yield await states(lab, sizes?.[0] ?? USUAL_SIZE, rounds);
  const verdicts = judge([...stores, ...clients], slow);
  if (verdicts.length > 0) yield { name: "goals", caption: "Goals; a ratio is to the fastest peer", verdicts };
}

function installed(program: string | undefined): boolean {
  if (program === undefined || spawnSync("sh", ["-c", 'command -v "$0"', program]).status === 0) return true;
  progress(`${program} is not installed, so what needs it is left out`);
  return false;
}
