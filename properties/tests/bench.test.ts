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
  const row = (size, window, rates) => ({ kind: "publish", size, window, rates, samples: {} });
  const verdicts = (...rows) => judge(rows).map(({ goal, measured, holds }) => [goal, measured, holds]);

  it("measures against the fastest embedded peer, and against RabbitMQ apart", () => {
    expect(verdicts(row(256, 1024, { varq: 290, sqlite: 50, lmdb: 100, bare: 900, rabbitmq: 29 }))).toEqual([
      ["3x", "2.90x", false],
      ["1x", "2.90x", true],
      ["10x", "10.00x", true],
    ]);
  });

  it("takes the geometric mean, and lists each row that is behind", () => {
    expect(verdicts(row(64, 1, { varq: 50, lmdb: 100 }), row(64, 64, { varq: 500, lmdb: 100 }))).toEqual([
      ["2x", "1.58x", false],
      ["1x", "0.50x", false],
    ]);
  });

  it("allows 0.9x only where a peer is near the bare loop", () => {
    expect(verdicts(row(64, 1, { varq: 95, sqlite: 100, bare: 110 }))).toEqual([["0.9x", "0.95x", true]]);
    expect(verdicts(row(64, 1, { varq: 95, sqlite: 100, bare: 200 }))).toEqual([["1x", "0.95x", false]]);
  });
});
