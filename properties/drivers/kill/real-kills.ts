import { once } from "node:events";
import { cp, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { openQueue } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import { Draw } from "../../disk/draw.js";
import { Checker } from "../../history/index.js";
import { describeError, FAULTS, hasCode } from "../../promises/faults.js";
import { ONE_OWNER } from "../../promises/one-owner.js";
import { ORDER } from "../../promises/order.js";
import { failureOf, requireAtLeast, Violation } from "../../promises/violation.js";
import { endingAtRest, judgeSurvivors } from "../engine/recovery.js";
import { addCounts, type Counts, type Failure } from "../engine/result.js";
import { tether } from "../process/tether.js";
import { drawOptions } from "./load.js";
import type { Assignment } from "./load.worker.js";
import { type Note, noteOf } from "./notes.js";
import { recover } from "./recover.js";

const KILLS_PER_SEED = 4;
const SERIALS_PER_LIFE = 10_000_000;

/**
 * Kills one process after another as each loads the same queue on the real disk, and checks what each left.
 * The seed fixes the load but not the kernel's timing, so a failure has no trace. Its `stepIndex` counts kills.
 */
export async function realKills(seed: number): Promise<{ counts: Counts; failure?: Failure }> {
  const root = await mkdtemp(join(tmpdir(), "varq-kill-"));
  const [directory, copy] = [join(root, "data/queue"), join(root, "copy")];
  const draw = new Draw(seed);
  let checker = new Checker(spec.VARQ_RULES);
  const counts: Counts = {};
  let life = 0;
  try {
    const worker = await bundleWorker(root);
    for (; life < KILLS_PER_SEED; life++) {
      const assignment = {
        directory,
        notes: join(root, "notes"),
        seed: draw.below(2 ** 32),
        firstSerial: life * SERIALS_PER_LIFE,
        linesToLive: draw.chance(1 / 5) ? 1 : 2 + draw.below(draw.among([30, 200, 600])),
      };
      const notes = await liveAndDie(worker, assignment, draw);
      for (const note of notes) if (note.kind === "start" || note.kind === "end") checker.add(note);
      // Usually a copy is checked, so that the next process opens what the kill left and not a cleanly closed queue.
      const isCopied = draw.chance(2 / 3) && notes.length > 1;
      if (isCopied) await cp(directory, copy, { recursive: true });
      const recovery = await recover(isCopied ? copy : directory, drawOptions(draw));
      await rm(copy, { recursive: true, force: true });
      checker = judgeSurvivors(endingAtRest("kill", checker), recovery.recovered);
      if (!isCopied) countDeliveries(checker, recovery.recovered);
      requireAtLeast(ORDER.ids, "a new id", Math.max(...checker.states.map(spec.highestId)) + 1, recovery.nextId);
      addCounts(counts, {
        "real kills": 1,
        "publishes confirmed before a real kill": notes.filter((note) => "ids" in note).length,
        "real kills while opening": Number(notes.length === 1),
        "messages recovered after a real kill": recovery.recovered.length,
      });
    }
    return { counts };
  } catch (error) {
    if (!(error instanceof Violation)) throw error;
    return { counts, failure: failureOf(error, life) };
  } finally {
    await rm(root, { recursive: true, force: true });
  }
}

/** Recovery fetched every message from the queue itself, not a copy, and that raised their `attempts` for good. */
function countDeliveries(checker: Checker, received: readonly spec.Received[]): void {
  checker.add({ kind: "start", key: 0, call: { op: "fetch", max: Infinity } });
  checker.add({ kind: "end", key: 0, outcome: "done", received });
  checker.add({ kind: "stop", by: "close" });
}

/** A bundled worker starts several times faster than one run through tsx. */
async function bundleWorker(root: string): Promise<string> {
  const outfile = join(root, "load.mjs");
  await build({
    entryPoints: [fileURLToPath(new URL("load.worker.js", import.meta.url))],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    // The engine looks for its native file lock from here.
    define: { "import.meta.url": JSON.stringify(import.meta.url) },
  });
  return outfile;
}

async function liveAndDie(worker: string, assignment: Assignment, draw: Draw): Promise<Note[]> {
  const loaded = tether([process.execPath, worker, JSON.stringify(assignment)], tmpdir(), process.env, { ipc: true });
  try {
    await Promise.race([once(loaded.child, "message"), once(loaded.child, "exit")]);
    if (loaded.running() && assignment.linesToLive > 1) await requireLocked(assignment.directory);
    await setTimeout(draw.below(draw.among([3, 20])));
  } finally {
    await loaded.end("SIGKILL");
  }
  if (loaded.child.signalCode !== "SIGKILL")
    throw new Violation(FAULTS.noEscape, "it runs until killed", loaded.output());
  // What follows the last newline is a line cut short, whose call was never made.
  const lines = (await readFile(assignment.notes, "utf8")).split("\n").slice(0, -1);
  return lines.map(noteOf);
}

async function requireLocked(directory: string): Promise<void> {
  const outcome = await openQueue(directory).then(
    (queue) => queue.close().then(() => "the open succeeds"),
    (error: unknown) => (hasCode(error, "LOCKED") ? undefined : describeError(error)),
  );
  if (outcome) throw new Violation(ONE_OWNER.locked, "LOCKED, while another process has the queue", outcome);
}
