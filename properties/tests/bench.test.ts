import { describe, expect, it } from "vitest";
import { Load, Tally } from "../tools/bench/lab/load.js";
import { judge } from "../tools/bench/speed/goals.js";

describe("the benchmark's tally", () => {
  const load = new Load(64, 100);
  const bodies = [...load.windows(0, 5000)].flat();
  const deliver = (delivered, compared) => () => {
    const tally = new Tally(load, compared);
    for (const body of delivered) tally.take(body);
    tally.expect(bodies.length);
  };

  it.each(["ends", "every byte"])("comparing %s, accepts the load and nothing else", (compared) => {
    deliver(bodies, compared)();
    expect(deliver(bodies.toSpliced(100, 100), compared)).toThrow("delivery 100 ");
    expect(deliver(bodies.with(7, bodies[7].subarray(0, 63)), compared)).toThrow("delivery 7 ");
    expect(deliver(bodies.slice(0, -1), compared)).toThrow("4999 were delivered");
  });

  it("comparing every byte, sees a change in the middle", () => {
    const changed = Buffer.from(bodies[7]);
    changed[30] ^= 1;
    expect(deliver(bodies.with(7, changed), "every byte")).toThrow("delivery 7 ");
  });
});

describe("the benchmark's goals", () => {
  const row = (kind, size, window, rates, delayP99Ms) => {
    const medians = Object.fromEntries(Object.entries(rates).map(([name, rate]) => [name, { rate, delayP99Ms }]));
    return { kind, size, window, medians, samples: {} };
  };
  const verdicts = (...rows) => judge(rows, []).map(({ goal, measured, holds }) => [goal, measured, holds]);

  it("measures against the fastest peer, which neither the ceiling nor the broker is", () => {
    const rates = { varq: 290, sqlite: 50, lmdb: 100, ceiling: 900, rabbitmq: 200 };
    expect(
      verdicts(row("steady", 256, 1024, rates), row("clients", 256, 64, { varq: 99, plainjob: 5, bullmq: 9 })),
    ).toEqual([
      ["1x", "2.90x", true],
      ["4x", "2.90x", false],
      ["10x", "11.00x", true],
    ]);
  });

  it("takes the geometric mean, and lists each row that falls short", () => {
    const rows = [
      row("publish", 64, 1, { varq: 50, lmdb: 100 }, 1),
      row("steady", 64, 64, { varq: 500, lmdb: 100 }, 3),
    ];
    expect(verdicts(...rows)).toEqual([
      ["2x", "1.58x", false],
      ["1x", "0.50x", false],
      ["2 ms", "3 ms", false],
    ]);
  });
});
