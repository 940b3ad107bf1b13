import fc from "fast-check";
import { expect, test } from "vitest";
import * as model from "../../model/index.js";

const idsOf = (messages) => messages.map(({ id }) => id);
const published = (queue, ...ids) =>
  model.publish(
    queue,
    ids.map((id) => ({ id, persistent: true, empty: false })),
  ).next;

test("the crash judge accepts the listed outcomes and no other", () => {
  const change = fc.constantFrom(
    (queue, id) => published(queue, id),
    (queue, id) => published(queue, id, id + 1),
    (queue, id) => model.publish(queue, [{ id, persistent: false, empty: false }]).next,
    (queue) => model.fetch(queue).next,
    (queue) => model.ack(queue, idsOf(queue.unacked.slice(-1))).next,
    (queue) => model.purge(queue).next,
    (queue) => model.confirm(queue, queue.unconfirmed[0] ?? 0).next,
    (queue) => model.confirmPurge(queue).next,
  );
  const property = fc.property(fc.array(change, { minLength: 4, maxLength: 9 }), (changes) => {
    const queue = changes.reduce((before, next, at) => next(before, 2 * at), model.emptyQueue(2));
    const known = idsOf(model.maySurvive(queue));
    fc.pre(known.length <= 7);
    const subsets = known.reduce((all, id) => all.flatMap((subset) => [subset, [...subset, id]]), [[]]);
    const outcomes = model.crashOutcomes(queue);
    const accepted = subsets.filter((subset) => model.crashObjection(queue, subset) === undefined);
    expect(new Set(accepted.map(String))).toEqual(new Set(outcomes.map(String)));
    expect(idsOf(model.mustSurvive(queue))).toEqual(known.filter((id) => outcomes.every((kept) => kept.includes(id))));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the crash judge names what is wrong", () => {
  const queue = model.confirm(published(model.emptyQueue(2), 0, 1, 2), 0).next;
  const purged = model.purge(model.flush(queue).next).next;
  expect(model.crashObjection(queue, [])).toBe("confirmed message 0 is lost");
  expect(model.crashObjection(queue, [0, 2])).toBe("message 1 is lost, but the later message 2 survived");
  expect(model.crashObjection(queue, [0, 1, 1])).toBe("message 1 is repeated or out of order");
  expect(model.crashObjection(queue, [0, 7])).toContain("message 7 is back");
  expect(model.crashObjection(purged, [0, 1])).toBe("only part of the purge of [0, 1, 2] took effect");
  expect(model.crashObjection(model.confirmPurge(purged).next, [0, 1, 2])).toContain("message 0 is back");
});

test("a crash may undo an ack until the ack is durable", () => {
  const acked = model.ack(model.fetch(model.flush(published(model.emptyQueue(2), 0)).next).next, [0]).next;
  expect(model.crashOutcomes(acked)).toEqual([[], [0]]);
  expect(model.crashOutcomes(model.confirmAcks(acked).next)).toEqual([[]]);
  expect(model.crashOutcomes(model.flush(acked).next)).toEqual([[]]);
});

test("only distinct unacked messages can be acked or requeued", () => {
  const queue = model.fetch(published(model.emptyQueue(2), 0, 1)).next;
  expect(() => model.ack(queue, [1])).toThrow("[1] are not distinct unacked messages");
  expect(() => model.requeue(queue, [0, 0])).toThrow("[0, 0] are not distinct unacked messages");
});

test("a restart with another page size puts that first page in q3", () => {
  const { next, handovers } = model.restart(published(model.emptyQueue(1), 1, 2, 3, 9), 3);
  expect([idsOf(next.q3), idsOf(next.delta)]).toEqual([
    [1, 2],
    [3, 9],
  ]);
  expect(handovers).toEqual(["recovery → q3", "recovery → delta"]);
});
