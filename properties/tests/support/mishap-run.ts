// Plays a run of mishaps, and checks what the commands owe at each step.
import { basename } from "node:path";
import { expect } from "vitest";
import { readContents } from "../../../impl/files/contents.js";
import { dropMessages, openQueue } from "../../../impl/index.js";
import { damageFile, type SimulatedMachine } from "../../disk/index.js";
import { intactCopies, isSetAside, keyOf, setAsideContents } from "./intact.js";
import { STARTS } from "./mishaps.js";
import { importText, peek } from "./on-call.js";
import { pathsOf, repair } from "./small-queue.js";
import { consumeCopy, DIRECTORY, KILL } from "./stocked-queue.js";

const isChange = ({ kind }) => !/^(list|open|size|read|close|lock|unlock)$/.test(kind);
const powerLoss = (names, seed = 0) => ({ by: "power", seed, survival: { names, sectors: "none", lengths: "none" } });
const missing = (keys, found) => [...keys].filter((key) => !found.includes(key));
const bodyIn = (key) => key.slice(key.indexOf(" ") + 1);

const starts = new Map();

async function startOf(name) {
  const machine = await STARTS[name]();
  machine.crash({ by: "power", seed: 0, survival: { sectors: "all", lengths: "all", names: "all" } });
  const live = (await peek(machine)).map(keyOf);
  // After a crash, damage to the newest log may look like a torn write, which is cut off with all that follows it.
  const mayBeTorn = name.startsWith("killed") ? pathsOf(machine, "log").at(-1) : undefined;
  const atRisk = await intactCopies(machine, (path) => path === mayBeTorn);
  return { machine, live, atRisk, stored: await intactCopies(machine) };
}

/** Adds the name of each situation that it reaches to `reached`. */
export async function playMishaps({ start, rounds, damage, isSetAsideUnreadable }, reached) {
  if (!starts.has(start)) starts.set(start, await startOf(start));
  const run = new Run(starts.get(start), reached);
  for (const round of rounds) await run.play(round);
  await run.finish(damage, isSetAsideUnreadable);
}

class Run {
  private machine: SimulatedMachine;
  /** The keys of the committed messages that no command was asked to remove. */
  private readonly owed: Set<string>;
  /** Those of them that have lost a copy to damage. */
  private readonly harmed = new Set<string>();
  /** The bodies that the queue may hold. */
  private readonly allowed: Set<string>;
  /** The further ones that it may hold once a journal is damaged. */
  private readonly knownOnlyByJournal: Set<string>;
  private isJournalHarmed = false;
  private lastHarmed: string | undefined;
  private serial = 0;
  private readonly stoppedCommands = new Set<string>();

  constructor(
    { machine, live, atRisk, stored },
    private readonly reached: Set<string>,
  ) {
    this.machine = machine.image(KILL);
    this.owed = new Set(missing(live, atRisk));
    this.allowed = new Set(live.map(bodyIn));
    this.knownOnlyByJournal = new Set(stored.map(bodyIn));
  }

  async play({ damage, command, stop, powerLoss: seed }) {
    if (damage) await this.damage(damage);
    await this[command](stop);
    if (seed !== undefined) this.machine.crash({ by: "power", seed });
  }

  async finish(damage, isSetAsideUnreadable) {
    if (damage) await this.damage(damage);
    const { machine, owed, harmed } = this;
    const intact = await intactCopies(machine, (path) => !isSetAside(path));
    const report = await this.repair(undefined, ({ kind, path }) => {
      if (!isSetAsideUnreadable || kind !== "read" || !isSetAside(path)) return;
      machine.arm({ kind: "failedRead" });
      this.reached.add("an unreadable file in set-aside");
    });
    const hadDamage = report.damage.length > 0;
    if (hadDamage) machine.crash(powerLoss("none"));
    const found = (await consumeCopy(machine)).found.map(keyOf);

    const due = [...owed].filter((key) => !harmed.has(key) || (hadDamage && intact.includes(key)));
    expect(missing(due, found), "committed and intact, but not delivered").toEqual([]);
    const allowed = [...this.allowed, ...(this.isJournalHarmed ? this.knownOnlyByJournal : [])];
    expect(missing(found.map(bodyIn), allowed), "delivered, but not committed").toEqual([]);
    for (const command of hadDamage ? this.stoppedCommands : []) {
      this.reached.add(`a stopped ${command}, then ${report.journalWasDamaged ? "no" : "a"} journal`);
    }
  }

  private async damage({ of, nth, ...damage }) {
    const { machine } = this;
    const all = pathsOf(machine, of === "same" ? "log" : of);
    const path = of === "same" && all.includes(this.lastHarmed) ? this.lastHarmed : all[nth % all.length];
    if (path === undefined) return;
    const before = await intactCopies(machine, (other) => other === path);
    damageFile(machine, path, damage);
    for (const key of missing(before, await intactCopies(machine, (other) => other === path))) this.harmed.add(key);
    this.isJournalHarmed ||= of === "journal";
    this.lastHarmed = path;
  }

  /**
   * At no moment may a power loss take a message's last intact copy, or a file in set-aside, that was safe before. Nor
   * may it leave a mixture of files that the next repair refuses.
   */
  private async repair(stop, onCall = (_call) => {}) {
    const holdings = async (image) => [
      ...(await intactCopies(image)).filter((key) => this.owed.has(key)),
      ...setAsideContents(image),
    ];
    const losses = (machine) => ({ all: machine.image(powerLoss("all")), last: machine.image(powerLoss("last")) });
    const safe = await holdings(this.machine.image(powerLoss("all")));
    const named = await holdings(this.machine.image(powerLoss("none")));
    const images = [];
    const mixtures = [];
    let hasUnlinked = false;
    const { result } = await this.attempt("repair", stop, repair, (call, machine) => {
      if (hasUnlinked) images.push(losses(machine));
      hasUnlinked = call.kind === "remove" || call.kind === "rename";
      if (call.kind === "sync" && call.path.endsWith(".packed")) {
        mixtures.push(machine.image(powerLoss("last")), machine.image(powerLoss("random", mixtures.length)));
      }
      onCall(call);
    });
    for (const { all, last } of images) {
      expect(missing(safe, await holdings(all)), "destroyed by a repair").toEqual([]);
      const lost = missing(safe, await holdings(last)).filter((key) => named.includes(key));
      expect(lost, "destroyed by a repair, if its last change of a name lands first").toEqual([]);
    }
    for (const image of mixtures) expect((await readContents(image.spawn(), DIRECTORY)).intruder).toBeUndefined();
    return result;
  }

  private async import(stop) {
    const bodies = [this.newBody(), this.newBody()];
    const text = bodies.map((body) => JSON.stringify({ body })).join("\n");
    const before = new Set(pathsOf(this.machine, "packed"));
    const { result, calls } = await this.attempt("import", stop, (machine) => importText(machine, text));
    for (const [at, body] of result ? bodies.entries() : []) this.owed.add(keyOf({ id: result.firstId + at, body }));

    const { machine } = this;
    const journals = pathsOf(machine, "journal").map((path) => machine.readFile(path));
    const added = pathsOf(machine, "packed").filter((path) => !before.has(path));
    const isListed = added.some((path) => journals.some((journal) => journal.includes(basename(path))));
    // Without the journal, a commit that had begun cannot be told from one that had finished.
    const hadBegunCommit = calls.some(({ kind }) => kind === "rename");
    for (const body of bodies) {
      if (isListed) this.allowed.add(body);
      else if (hadBegunCommit) this.knownOnlyByJournal.add(body);
    }
    if (hadBegunCommit && !isListed && added.length > 0) this.reached.add("an import stopped within its commit");
  }

  private async drop(stop) {
    const [key] = missing(this.owed, [...this.harmed]);
    if (key === undefined) return;
    this.owed.delete(key);
    const drop = (machine) => dropMessages(DIRECTORY, Number.parseInt(key, 10), { disk: machine.spawn() });
    if (!(await this.attempt("drop", stop, drop)).result) return;
    this.allowed.delete(bodyIn(key));
    this.knownOnlyByJournal.add(bodyIn(key));
  }

  /** Also publishes, which would give out a stopped import's ids again if they were free. */
  private async open(stop) {
    const body = this.newBody();
    this.allowed.add(body);
    const { result: id } = await this.attempt("open", stop, async (machine) => {
      const queue = await openQueue(DIRECTORY, { disk: machine.spawn(), segmentBytes: 1024, onError: () => {} });
      return queue.publish(body).finally(() => queue.close());
    });
    if (id !== undefined) this.owed.add(keyOf({ id, body }));
  }

  /** Gives no result if the command was stopped, or refused a damaged queue. */
  private async attempt(name, stop, command, onCall = (_call, _machine) => {}) {
    const at = stop && (await this.callAfter(stop, command));
    const { machine } = this;
    const calls = [];
    let killed: SimulatedMachine | undefined;
    machine.watch((call) => {
      if (killed) return;
      onCall(call, machine);
      if (calls.length === at && stop.by === "kill") killed = machine.image(KILL);
      else if (calls.length === at) machine.arm({ kind: "failedCall" });
      calls.push(call);
    });
    const result = await machine.settle(command(machine)).catch((error) => {
      const isRefusal = name !== "repair" && error.code === "CORRUPT" && this.lastHarmed !== undefined;
      if (!isRefusal && !(error.code === "IO" && at !== undefined && stop.by === "failure")) throw error;
    });
    machine.watch(undefined);
    machine.heal();
    this.machine = killed ?? machine;
    if (at !== undefined) this.stoppedCommands.add(name);
    return { result: killed ? undefined : result, calls };
  }

  /** Finds, by a run on a copy, how many calls the command makes before it is to be stopped. */
  private async callAfter({ after, nth }, command) {
    const copy = this.machine.image(KILL);
    await copy.settle(command(copy)).catch(() => {});
    const [kind, part = ""] = after.split(" ");
    const changes = copy.log.flatMap((call, at) => (isChange(call) ? [{ ...call, at }] : []));
    const named = changes.filter((call) => call.kind === kind && call.path.includes(part));
    const among = named.length > 0 ? named : changes;
    return among.length > 0 ? among.at(-1 - (nth % among.length)).at + 1 : undefined;
  }

  private newBody() {
    return `new ${this.serial++}`;
  }
}
