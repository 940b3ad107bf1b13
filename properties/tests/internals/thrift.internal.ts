import { expect, test } from "vitest";
import { Pager } from "../../../impl/lanes/pager.js";
import { simulatedQueue } from "../support/queues.js";

test("what held bodies may pin has a bound, even when memory has none", () => {
  expect(new Pager(Infinity).loanBudget).toBe(16 * 2 ** 20);
  expect(new Pager(8000).loanBudget).toBe(1000);
});

test("a passing lack of descriptors does not cost the index", async () => {
  const { queue, machine, open } = await simulatedQueue({ segmentBytes: 4096, pageEntries: 4 });
  await queue.publishBatch(Array(200).fill(Buffer.alloc(500)));
  await queue.flush();
  await queue.close();
  const filesAfter = async (fault) => {
    const copy = machine.image({ by: "kill" });
    const reopened = await open(copy);
    if (fault) copy.arm(fault);
    await reopened.close().catch(() => {});
    const disk = copy.spawn();
    return (await disk.list("/data/queue")).filter((name) => name.endsWith(".index")).length;
  };
  const usual = await filesAfter();
  expect(usual).toBeGreaterThan(10);
  for (let after = 0; after < 8; after++) expect(await filesAfter({ kind: "tooManyFiles", after })).toBe(usual);
});
