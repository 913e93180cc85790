import { expect, test } from "bun:test";
import fc from "fast-check";
import { Budget, NOTHING_SPENT } from "../../src/matrix/budget.ts";
import { listShardAttempts } from "../../src/matrix/plan/plan.ts";
import { computeMedian } from "../../src/matrix/report/statistics.ts";

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

test("shards hold every attempt once, and differ in size by at most one", () => {
  const small = fc.integer({ min: 1, max: 9 });
  const property = fc.property(small, small, small, (pairs, repeat, count) => {
    const attempts = (shard) =>
      upTo(pairs).flatMap((at) => listShardAttempts(at, repeat, shard).map((n) => `${at}#${n}`));
    const shards = upTo(count).map((index) => attempts({ index: index + 1, count }));
    expect(shards.flat().sort()).toEqual(attempts(null).sort());
    const sizes = shards.map(({ length }) => length);
    expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
  });
  fc.assert(property, { seed: 7 });
});

test("a cap counts runs that are still going, once each", () => {
  const [budget, run] = [new Budget({ maxTokens: 100 }, { tokens: 40, cost: null }), {}];
  budget.observe(run, { tokens: 30, cost: null });
  budget.observe(run, { tokens: 59, cost: null });
  expect(budget.exhausted()).toBeUndefined();
  budget.observe(run, { tokens: 60, cost: null });
  expect(budget.exhausted()?.code).toBe("BUDGET_EXCEEDED");
  budget.settle(run, { tokens: 70, cost: null });
  expect(budget.used).toEqual({ tokens: 110, cost: null });
});

test("ten times ten cents reach a dollar", () => {
  const budget = new Budget({ maxCost: 1 }, NOTHING_SPENT);
  for (const _ of upTo(10)) budget.settle({}, { tokens: 1, cost: 0.1 });
  expect(budget.exhausted()?.details.used).toBe(1);
});

test("the median sorts by value, and averages the middle two", () => {
  expect([[], [5], [100, 9, 20], [4, 1, 30, 2]].map(computeMedian)).toEqual([null, 5, 20, 3]);
});
