import { afterAll, describe, expect, test } from "vitest";
import { Draw } from "../disk/draw.js";
import { damageFile } from "../disk/index.js";
import { addCounts } from "../drivers/engine/result.js";
import { contentsOf, fetchEverything, KILL, kindOf, stockedQueue, visit } from "./support/stocked-queue.js";

/** Raise it for a longer run. Each file gets this many of each kind of damage, beside its edges. */
const DRAWS = Number(process.env.VARQ_DAMAGE_DRAWS ?? 3);
/** These say nothing that other files do not, or nothing at all. */
const MENDABLE = ["index", "pages", "reserve", "lock"];
const isExpendable = (kind) => MENDABLE.includes(kind) || kind === "spill";

const counts = {};
afterAll(() => console.log(`damage at rest: ${JSON.stringify(counts)}`));

const unpadded = (content) => content.subarray(0, content.findLastIndex((byte) => byte !== 0) + 1);

function damagesFor(content, draws, draw) {
  const used = unpadded(content).length;
  const offsets = used === 0 ? [] : [0, used - 1, ...Array.from({ length: draws }, () => draw.below(used))];
  return offsets
    .flatMap((at) => [
      { kind: "flip", at, bit: draw.below(8), bytes: 1 },
      { kind: "zero", at, bytes: draw.among([8, 512, content.length]) },
      { kind: "truncate", at, bytes: content.length },
    ])
    .concat({ kind: "delete", at: 0, bytes: content.length });
}

function* casesOf(machine, kind, draws) {
  const draw = new Draw(DRAWS);
  const files = [...contentsOf(machine)].filter(([path]) => kindOf(path) === kind);
  expect(files.length, `${kind} files`).toBeGreaterThan(0);
  for (const [path, content] of files) {
    for (const damage of damagesFor(content, draws, draw)) {
      yield { path, content, damage, label: `${path} ${JSON.stringify(damage)}` };
    }
  }
}

function requireAccounted(found, live, ids, label) {
  const wrong = found.filter(({ id, body }) => body && live.has(id) && !body.equals(live.get(id).body));
  expect({ ids: found.map(({ id }) => id), wrong }, label).toEqual({ ids, wrong: [] });
}

describe.each(["a clean close", "a kill"])("after %s", async (stop) => {
  const { machine, queue, live } = await stockedQueue();
  if (stop === "a clean close") await queue.close();
  machine.crash(KILL);
  const owed = [...live].filter(([, { persistent }]) => persistent).map(([id]) => id);
  const newestBody = live.get(owed.at(-1)).body;

  /** Nothing proves that the last write to the journal or the log was synced, so its loss looks like a torn write. */
  function unprovenFrom({ path, content, damage }) {
    if (stop === "a clean close" || !(kindOf(path) === "journal" || content.includes(newestBody))) return undefined;
    const starts = machine.log.filter((op) => op.kind === "write" && op.path === path).map((op) => op.position);
    if (damage.kind === "delete" || !(damage.at + damage.bytes > starts.at(-1))) return undefined;
    return starts.findLast((start) => start <= damage.at) ?? starts[0];
  }

  const kinds = ["journal", "log", "packed", "index", "reserve", "lock"];
  test.each(stop === "a clean close" ? kinds : [...kinds, "spill", "pages"])("damage to a %s file", async (kind) => {
    for (const one of casesOf(machine, kind, kind === "journal" ? 10 * DRAWS : DRAWS)) {
      const { path, content, damage, label } = one;
      const damaged = machine.image(KILL);
      damageFile(damaged, path, damage);
      const before = contentsOf(damaged);
      const { found, refusal } = await visit(damaged);
      const placeOf = (id) => content.indexOf(live.get(id).body);
      const isInBody = (id) =>
        placeOf(id) >= 0 &&
        damage.at >= placeOf(id) &&
        damage.at + damage.bytes <= placeOf(id) + live.get(id).body.length;
      const hit = owed.find(isInBody);
      const isMendable = isExpendable(kind);

      if (refusal) {
        expect(refusal.code, `${label}: ${refusal.message}`).toBe("CORRUPT");
        expect(isMendable || hit !== undefined, `${label} hides no message, yet: ${refusal.message}`).toBe(false);
        const after = contentsOf(damaged);
        const isKept = (name) => after.has(name) && unpadded(after.get(name)).equals(unpadded(before.get(name)));
        expect(
          [...before.keys()].filter((name) => !isExpendable(kindOf(name)) && !isKept(name)),
          label,
        ).toEqual([]);
        addCounts(counts, { "open refused": 1 });
        continue;
      }

      const torn = unprovenFrom(one);
      const isFound = (id) => found.some((message) => message.id === id);
      if (torn !== undefined) {
        // Acks may be undone, or the newest messages lost, but only those written from the damage on.
        const lost = owed.filter((id) => !isFound(id));
        expect(lost, label).toEqual(owed.slice(owed.length - lost.length).filter((id) => placeOf(id) >= torn));
        const kept = kind === "journal" ? found.filter(({ id }) => live.has(id)) : found;
        requireAccounted(kept, live, owed.filter(isFound), label);
        addCounts(counts, { "in an unproven tail": 1 });
        continue;
      }

      requireAccounted(found, live, owed, label);
      const reported = found.filter(({ body }) => !body).map(({ id }) => id);
      expect(
        reported.filter((id) => isMendable || placeOf(id) < 0),
        `${label}: intact, yet reported`,
      ).toEqual([]);
      addCounts(counts, { [reported.length > 0 ? "reported by a fetch" : "harmless or mended"]: 1 });
      if (reported.length === 0) continue;
      // Nothing was destroyed if undoing the damage brings every message back.
      damaged.replaceFile(path, content);
      const again = await visit(damaged);
      requireAccounted(again.found?.filter(({ body }) => body) ?? [], live, owed, `${label}, undone`);
    }
  });
});

describe("while the queue is open", () => {
  test.each(["log", "packed", "index", "spill", "pages"])("damage to a %s file", async (kind) => {
    const cases = [...casesOf((await stockedQueue()).machine, kind, 1)];
    const draw = new Draw(DRAWS);
    for (let run = 0; run < 4 * DRAWS; run++) {
      const { path, damage, label } = draw.among(cases);
      const { machine, queue, live } = await stockedQueue();
      damageFile(machine, path, damage);
      const found = await machine.settle(fetchEverything(queue));
      requireAccounted(found, live, [...live.keys()], label);
      if (MENDABLE.includes(kind))
        expect(
          found.filter(({ body }) => !body),
          label,
        ).toEqual([]);
      // Acking what was reported moves the queue on, for good.
      queue.ack([...live.keys()]);
      await machine.settle(queue.close());
      expect(await visit(machine), label).toEqual({ found: [] });
      addCounts(counts, { "under an open queue": 1 });
    }
  });
});
