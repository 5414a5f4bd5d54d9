"""Testing whether a label's share differs between a group and the rest. Results are [groups, labels]."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import false_discovery_control, hypergeom
from scipy.stats import t as student_t

from .prevalence import Evidence, group_sums, rest_sums

FALSE_DISCOVERY_RATE = 0.05
LENGTH_RATIO = 1.2  # a group's texts differ in length if they are this much longer or shorter than the rest,
LENGTH_Z = 3  # and by this many standard errors
BANDS_PER_DOUBLING = 2  # texts in one band are of like length


class Tests(NamedTuple):
    """Two-sided p-values, NaN where there is nothing to test, and the smallest p-value that each test could give."""

    p: np.ndarray
    smallest: np.ndarray


def fisher_tests(group: Evidence, rest: Evidence, freedom: np.ndarray) -> Tests:
    """Run Fisher's exact test, in its mid-p form, on the counts that the evidence is worth.

    Args:
        freedom: The degrees of freedom of the design effects. Few of them make the p-values larger.
    """
    size, hits = np.rint(group.size), np.rint(group.share * np.rint(group.size))
    total, all_hits = size + np.rint(rest.size), hits + np.rint(rest.share * np.rint(rest.size))
    is_testable = (size > 0) & (size < total) & (all_hits > 0) & (all_hits < total)
    # The test looks at the smaller tail. scipy is far quicker at upper tails, so a lack of hits counts as more misses.
    is_higher = hits * total >= all_hits * size
    count, all_count = np.where(is_higher, hits, size - hits), np.where(is_higher, all_hits, total - all_hits)
    p = 2 * hypergeom.sf(count, total, all_count, size) + _chance_of(count, total, all_count, size)
    extremes = np.maximum(size + all_hits - total, 0), np.minimum(size, all_hits)
    smallest = np.minimum(*(_chance_of(extreme, total, all_hits, size) for extreme in extremes))
    p = 2 * student_t.cdf(ndtri(p.clip(1e-300, 1) / 2), freedom)
    return Tests(np.where(is_testable, p, np.nan), smallest)


def adjusted_for_false_discoveries(tests: list[Tests]) -> list[np.ndarray]:
    """Turn the p-values of all the tests together into q-values, by the Benjamini-Hochberg procedure.

    A test with so few examples that it could never be significant is left out, so that it does not weaken the
    others (Gilbert, 2005).
    """
    p, smallest = (np.concatenate([part.ravel() for part in parts]) for parts in zip(*tests, strict=True))
    smallest = np.where(np.isnan(p), np.inf, smallest)
    counts = np.arange(1, len(p) + 1)
    count = counts[np.argmax(np.searchsorted(np.sort(smallest), FALSE_DISCOVERY_RATE / counts) <= counts)]
    q, is_kept = np.ones_like(p), smallest < FALSE_DISCOVERY_RATE / count
    if is_kept.any():
        q[is_kept] = false_discovery_control(p[is_kept])
    parts = np.split(q, np.cumsum([one.p.size for one in tests])[:-1])
    return [part.reshape(one.p.shape) for part, one in zip(parts, tests, strict=True)]


def differ_in_length(lengths: np.ndarray, groups: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Tell for each group whether its texts are clearly longer or shorter than those of the rest."""
    logs = np.log(np.maximum(lengths, 1))
    own = group_sums(np.column_stack([np.ones(len(logs)), logs, logs**2]), groups)
    (rows, total, squares), (rest_rows, rest_total, rest_squares) = own.T, rest_sums(own, parents).T
    others = np.maximum(rest_rows, 1)
    gap = np.abs(total / rows - rest_total / others)
    variance = (squares - total**2 / rows + rest_squares - rest_total**2 / others) / np.maximum(rows + others - 2, 1)
    error = np.sqrt(variance.clip(0) * (1 / rows + 1 / others))
    return (rest_rows > 0) & (gap > np.log(LENGTH_RATIO)) & (gap > LENGTH_Z * error)


class LikeLength(NamedTuple):
    """A comparison among texts of like length. `gap` is NaN for a group that has no such texts in the rest."""

    gap: np.ndarray
    p: np.ndarray


def compare_at_like_length(
    labels: np.ndarray, lengths: np.ndarray, groups: np.ndarray, parents: np.ndarray, design_effect: np.ndarray | float
) -> LikeLength:
    """Run the Cochran-Mantel-Haenszel test on `labels` [rows, labels], with bands of text length as its strata."""
    _, band = np.unique((BANDS_PER_DOUBLING * np.log2(np.maximum(lengths, 1))).astype(int), return_inverse=True)
    bands = int(band.max()) + 1
    own = group_sums(np.column_stack([np.ones(len(labels), bool), labels]), groups * bands + band, len(parents) * bands)
    rest = rest_sums(own.reshape(len(parents), -1), parents).reshape(len(parents), bands, -1)
    own = own.reshape(rest.shape)  # [groups, bands, 1 + labels]
    total = np.maximum(own[..., :1] + rest[..., :1], 2)
    share, weight = (own[..., 1:] + rest[..., 1:]) / total, own[..., :1] * rest[..., :1] / total
    excess = np.where(weight > 0, own[..., 1:] - own[..., :1] * share, 0).sum(1)
    variance = (weight * share * (1 - share) * total / (total - 1)).sum(1) * design_effect
    z = np.maximum(np.abs(excess) - 0.5, 0) / np.sqrt(np.maximum(variance, 1e-9))
    return LikeLength(excess / np.where(weight.sum(1) > 0, weight.sum(1), np.nan), 2 * ndtr(-z))


def _chance_of(count: np.ndarray, total: np.ndarray, all_count: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.exp(hypergeom.logpmf(count, total, all_count, size))
