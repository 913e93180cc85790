# Prints the statistics of a few made-up cells, by NumPy and SciPy alone.
# Usage: python3 scipy-reference.py > ../fixtures/scipy-reference.json
import json

import numpy as np
from scipy import stats

random = np.random.default_rng(7)


def draw(cases, repeat, a, b):
    return [[int(random.binomial(repeat, p)), repeat] for p in random.beta(a, b, cases)]


def interval(passed, attempts):
    rates, cases, total = passed / attempts, len(passed), attempts.sum()
    rate = rates.mean()
    if set(rates) <= {0, 1} and cases > 0:
        return list(stats.binomtest(int(rates.sum()), cases).proportion_ci(method="exact"))
    size = cases
    if cases > 1:
        size = min(total, cases * rate * (1 - rate) / max(rates.var(), 1e-12))
        size = max(cases, size * (stats.t.ppf(0.975, total - 1) / stats.t.ppf(0.975, cases - 1)) ** 2)
    hits = size * rate
    return [stats.beta.ppf(0.025, hits, size - hits + 1), stats.beta.ppf(0.975, hits + 1, size - hits)]


def describe(trials):
    passed, attempts = np.array(trials).T
    at_k = []
    for k in range(1, attempts.max() + 1):
        hits = stats.hypergeom(attempts[attempts >= k], passed[attempts >= k], k)
        at_k.append([k, hits.sf(0).mean(), hits.pmf(k).mean()])
    return {"trials": trials, "rate": (passed / attempts).mean(), "interval": interval(passed, attempts), "atK": at_k}


def compare(differences):
    low, high = stats.ttest_1samp([*differences, 1, -1], 0).confidence_interval()
    return {"differences": differences, "interval": [max(-1, low), min(1, high)]}


def sign_test(wins, losses):
    return [wins, losses, stats.binomtest(wins, wins + losses).pvalue]


cells = [
    [[1, 1]], [[2, 5]], [[0, 1]] * 9, [[3, 3]] * 9, [[2, 3]] * 12, [[5, 5]] * 7 + [[0, 5]] * 3,
    [[1, 2], [3, 3], [0, 1], [2, 3]], draw(225, 1, 2, 1), draw(40, 5, 1, 1), draw(200, 10, 9, 1),
]
pairs = [[0], [0] * 9, [-1] * 3, [-1] * 8, list(random.integers(-5, 4, 60) / 5)]
splits = [(1, 0), (5, 0), (6, 0), (7, 0), (0, 7), (4, 4), (8, 1), (8, 2), (61, 39), (60, 40), (40, 160), (5100, 4900)]
signs = [sign_test(*one) for one in splits]
print(json.dumps({"cells": [describe(one) for one in cells], "pairs": [compare(one) for one in pairs], "signs": signs}))
