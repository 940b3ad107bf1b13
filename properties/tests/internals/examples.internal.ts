// These examples hold under any paging policy, but their partial squeezes are tuned to this one.
import { expect, test } from "vitest";
import { rowsOf } from "../support/saved-traces.js";

test("the worked example of the whole way takes one message through q1, q2, delta and q3", async () => {
  const rows = await rowsOf("examples/whole-way.json");
  const [id] = rows.at(-1).delivered;
  const places = rows.flatMap(({ model }) =>
    ["q4", "q3", "delta", "q2", "q1", "unacked"].filter((place) => model[place].some((message) => message.id === id)),
  );
  expect([...new Set(places)]).toEqual(["q1", "q2", "delta", "q3", "unacked"]);
});

test("the worked example of five lanes fills all five", async () => {
  const rows = await rowsOf("examples/all-five-lanes.json");
  expect(rows.some(({ stats: { lanes } }) => lanes.q1 && lanes.q2 && lanes.delta && lanes.q3 && lanes.q4)).toBe(true);
});
