// One flipped bit in the journal is survived unaided, and an open says what it found.
import { basename } from "node:path";
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { idsOf } from "./support/economy.js";
import { fixtureMachine } from "./support/queues.js";
import { inspect, lostIds, pathsOf, repair, stopped } from "./support/small-queue.js";
import { DIRECTORY, KILL } from "./support/stocked-queue.js";

// A sample of the bits, denser in the first line. For all of them: VARQ_BIT_STRIDE=1
const STRIDE = Number(process.env.VARQ_BIT_STRIDE ?? 211);
const FIRST_LINE_BITS = 56;

async function contentOf(machine) {
  const queue = await openQueue(DIRECTORY, { disk: machine.spawn() });
  return { ids: idsOf(await queue.fetchBatch(Infinity)), recovery: queue.recovery };
}

test.each([
  ["closed", async () => (await stopped("close")).machine],
  ["killed", async () => (await stopped("kill")).machine],
  ["closed format 1", () => fixtureMachine("closed")],
  ["killed format 1", () => fixtureMachine("killed")],
])("a flipped bit in the journal of a %s queue loses nothing and brings nothing back", async (_, make) => {
  const sound = await make();
  const { ids } = await contentOf(sound.image(KILL));
  const [path] = pathsOf(sound, "journal");
  let reported = 0;
  for (
    let bit = 0;
    bit < 8 * sound.readFile(path).length;
    bit += bit < FIRST_LINE_BITS ? Math.min(STRIDE, 3) : STRIDE
  ) {
    const [machine, bytes] = [sound.image(KILL), sound.readFile(path)];
    bytes[bit >> 3] ^= 1 << (bit % 8);
    machine.replaceFile(path, bytes);
    expect(await inspect(machine), `bit ${bit}`).toMatchObject({ healthy: true, messages: ids.length });
    expect(await repair(machine), `bit ${bit}`).toMatchObject({ damage: [], messages: ids.length });
    const found = await contentOf(machine);
    expect(found.ids, `bit ${bit}`).toEqual(ids);
    if (found.recovery.mended.some(({ problem }) => problem.includes("flipped bit"))) reported++;
  }
  expect(reported).toBeGreaterThan(FIRST_LINE_BITS / 3);
});

test("an open says whether the queue was closed, and which messages a torn write held", async () => {
  const closed = await stopped("close");
  expect((await closed.open()).recovery).toEqual({ wasClosed: true, mended: [], cutOff: [] });
  const { machine, harm, logs, open } = await stopped("kill", { acked: [] });
  harm.body(8);
  const mended = [{ file: basename(logs[2]), problem: expect.stringContaining("torn") }];
  expect(await inspect(machine)).toMatchObject({ healthy: true, mendedOnOpen: expect.arrayContaining(mended) });
  expect((await open()).recovery).toEqual({ wasClosed: false, mended, cutOff: [lostIds(8, 8, true)] });
});
