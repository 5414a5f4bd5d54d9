"""Every cell of Table 1, in value and gradient, against loops written from the equations."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn.functional import cosine_similarity

from demux_memo import InputError
from demux_memo.prompts import EMOTIONS
from demux_memo.training.losses import EmotionLoss
from demux_memo.training.priors import label_prior

NAMES = ["anger", "joy", "optimism", "pessimism", "sadness"]
FORMS = ("experiments", "probabilities", "logits", "cosine")


def example(seed):
    """Rows with no label, one, all but one and all, then random ones."""
    torch.manual_seed(seed)
    labels = torch.cat([torch.tensor([[0] * 5, [0, 1, 0, 0, 0], [1, 1, 0, 1, 1], [1] * 5]), torch.randint(2, (2, 5))])
    return (2 * torch.randn(6, 5)).requires_grad_(), labels, torch.randn(6, 5, 8, requires_grad=True)


def by_the_equations(logits, labels, states, group, form, c, prior, alpha=0.2, beta=0.1):
    total = 0
    for z, y, h in zip(logits, labels, states, strict=True):
        p, n = z.sigmoid(), len(y)
        present, absent = [i for i in range(n) if y[i]], [i for i in range(n) if not y[i]]
        bce = -sum(p[i].log() if y[i] else (1 - p[i]).log() for i in range(n)) / n

        inter, r = 0, z if form == "logits" else p
        for i, j in product(absent, present):
            similarity = cosine_similarity(h[i], h[j], dim=0) if form == "cosine" else (r[i] - r[j]).exp()
            inter += (1 if c is None else 1 - c[i, j]) * similarity / (len(absent) * len(present))

        intra, r = 0, p if form == "probabilities" else z
        for members, sign in ((absent, 1), (present, -1)):
            size = len(members)
            for i, j in ((i, j) for i, j in product(members, members) if i > j):
                distance = -cosine_similarity(h[i], h[j], dim=0) if form == "cosine" else (sign * (r[i] + r[j])).exp()
                share = 1 / size**2 if form == "experiments" else 2 / (size**2 - size)
                intra += (1 if c is None else c[i, j]) * distance * share / (2 if present and absent else 1)

        local = {"inter": inter, "intra": intra, "both": (inter + intra) / 2}.get(group)
        total += bce if local is None else (1 - alpha) * bce + alpha * local
        for i, j in product(range(n), repeat=2) if prior is not None else ():
            total += (i != j) * beta * (cosine_similarity(h[i], h[j], dim=0) - prior[i, j]) ** 2 / (n**2 - n)
    return total / len(labels)


def check(seed, group, form, weights, prior):
    logits, labels, states = example(seed)
    c, overall = (label_prior(kind, NAMES, labels.numpy()) for kind in (weights, prior))
    actual = EmotionLoss(group, form, c, overall)(logits, labels, states)
    expected = by_the_equations(logits, labels, states, group, form, c, overall)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    gradients = [torch.autograd.grad(loss, [logits, states], materialize_grads=True) for loss in (actual, expected)]
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("weights", ["uniform", "empirical", "plutchik"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("group", ["inter", "intra", "both"])
def test_local_losses(group, form, weights):
    check(0, group, form, weights, "none")


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from(["none", "intra", "both"]), st.sampled_from(["empirical", "plutchik"]))
def test_global_losses(seed, group, prior):
    check(seed, group, "experiments", "empirical", prior)


@pytest.mark.parametrize("form", FORMS)
def test_huge_logits_in_bf16_give_a_finite_loss_and_gradient(form):
    logits, labels, states = example(1)
    with torch.autocast("cpu", torch.bfloat16):
        loss = EmotionLoss("both", form, None, torch.ones(5, 5))(
            (300 * logits).bfloat16(), labels, 0 * states.bfloat16()
        )
    loss.backward()
    assert loss.isfinite() and logits.grad.isfinite().all() and logits.grad.any()


def test_a_subset_of_labels_takes_its_own_priors():
    logits, labels, states = example(2)
    chosen = [4, 0, 2]
    whole, part = (label_prior("plutchik", names, None) for names in (NAMES, [NAMES[at] for at in chosen]))
    arguments = logits[:, chosen], labels[:, chosen], states[:, chosen]
    expected = EmotionLoss("both", "logits", part, part)(*arguments)
    assert EmotionLoss("both", "logits", whole, whole).for_labels(chosen)(*arguments) == expected


def test_plutchik_prior():
    prior = label_prior("plutchik", EMOTIONS, None)
    at = EMOTIONS.index
    assert prior[at("optimism"), at("pessimism")] == pytest.approx(0)
    assert prior[at("joy"), at("sadness")] == pytest.approx(0)
    assert prior[at("joy"), at("anger")] == pytest.approx(0.5)
    with pytest.raises(InputError, match="relief"):
        label_prior("plutchik", ["joy", "relief"], None)


def test_a_constant_label_is_uncorrelated():
    prior = label_prior("empirical", "abcd", np.array([[1, 0, 1, 0], [1, 0, 0, 1]], dtype=bool))
    assert prior[0, 2] == prior[1, 2] == 0.5
    assert prior[2, 3] == pytest.approx(0, abs=1e-6)
