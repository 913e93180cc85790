// The reference values come from scipy-reference.py.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { chooseCostAxis } from "../../../src/matrix/report/html.ts";
import {
  compareCases,
  estimateAtK,
  estimateDifference,
  estimateRate,
  testSigns,
} from "../../../src/matrix/report/statistics.ts";
import reference from "../../fixtures/scipy-reference.json";

const near = (value: number) => expect.closeTo(value, 6);
const toInterval = ([low, high]) => ({ low: near(low), high: near(high) });
const toMarks = ([passed, attempts]) => Array.from({ length: attempts }, (_, at) => at < passed);

test.each(reference.cells)(
  "the rate, interval, pass@k and pass^k of cell %# are SciPy's",
  (cell) => {
    const cases = cell.trials.map(toMarks);
    expect(estimateRate(cases)).toEqual({
      rate: near(cell.rate),
      interval: toInterval(cell.interval),
    });
    for (const [k, any, all] of cell.atK)
      expect(estimateAtK(cases, k)).toMatchObject({ passAtK: near(any), passHatK: near(all) });
  },
);

test.each(reference.pairs)(
  "the interval of difference %# is SciPy's",
  ({ differences, interval }) => {
    expect(estimateDifference(differences)).toEqual(toInterval(interval));
  },
);

test.each(reference.signs)(
  "the sign test of %i wins and %i losses is SciPy's",
  (wins, losses, p) => {
    expect(testSigns(wins, losses) / p).toEqual(near(1));
  },
);

test.each([
  [7, 1, { wins: 7, losses: 0, ties: 1, pValue: 0.015625, withinNoise: false }],
  [5, 0, { wins: 5, pValue: 0.0625, withinNoise: true }],
  [0, 9, { ties: 9, pValue: 1, withinNoise: true }],
])("%i wins and %i ties give %j", (wins, ties, expected) => {
  const cases = [...Array(wins).fill([[true], [false]]), ...Array(ties).fill([[true], [true]])];
  expect(compareCases(cases)).toMatchObject(expected);
});

test("a side does not lose for having more attempts in which to fail", () => {
  const nineOfTen = (at) => Array.from({ length: 10 }, (_, index) => index !== at % 10);
  const cases = Array.from({ length: 50 }, (_, at) => [nineOfTen(at), [at % 10 !== 5]]);
  expect(compareCases(cases)).toMatchObject({ wins: 5, losses: 5, withinNoise: true });
});

test("repeating cases that always end alike narrows nothing", () => {
  const cases = (attempts) => [1, 1, 1, 0].map((rate) => toMarks([rate * attempts, attempts]));
  expect(estimateRate(cases(50))).toEqual(estimateRate(cases(1)));
});

test("an interval holds its estimate, and has a width", () => {
  const trials = fc
    .tuple(fc.nat(6), fc.nat(6))
    .map(([passed, more]) => toMarks([passed, passed + more || 1]));
  const property = fc.property(fc.array(trials, { minLength: 1, maxLength: 40 }), (cases) => {
    const { rate, interval } = estimateRate(cases);
    const paired = compareCases(cases.map((marks) => [marks, [true]]));
    for (const [value, { low, high }] of [
      [rate, interval],
      [paired.difference, paired.interval],
    ])
      expect(low <= value && value <= high && low < high).toBe(true);
  });
  fc.assert(property, { seed: 7 });
});

test.each([[[0]], [[0, 3]], [[0.05]], [[0.01, 0.1]], [[0.0004, 7]], [[0.001, 1]]])(
  "the cost axis holds %j",
  (costs) => {
    const { ticks, place } = chooseCostAxis(costs);
    expect([place(ticks[0]), place(ticks.at(-1))]).toEqual([near(0), near(1)]);
    expect(costs.filter((cost) => !(place(cost) >= 0 && place(cost) <= 1))).toEqual([]);
  },
);
