"""The genetic operators keep their form, and every move reports the dense RSS of an allowed set."""

import naive
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastknots._base.threads import ThreadPool
from fastknots._data.rows import merge_ties
from fastknots._kernels.chance import new_stream
from fastknots._kernels.search import genetic, sample, section
from fastknots._model.term import Term
from fastknots._search.objective import Objective
from fastknots._search.optimiser import Optimiser
from fastknots._search.settings import Settings
from fastknots._search.shelf import KnotSet, Shelf
from fastknots._spline.space import Space

seeds, counts = st.integers(0, 2**32), st.integers(1, 8)


def setting(seed, degree=3, min_points=2):
    rng = np.random.default_rng(seed)
    x = rng.random(120).round(2)
    y = np.sin(9 * x) + 0.2 * rng.standard_normal(120)
    return (
        x,
        y,
        Optimiser(Objective(merge_ties(x, y, np.ones(120)), Term(Space(degree)), min_points), ThreadPool(), rng),
    )


@given(seeds, counts)
def test_a_child_is_the_head_of_one_parent_and_the_tail_of_another(seed, count):
    rng = np.random.default_rng(seed)
    parents, children = np.sort(rng.random((3, count))), np.empty((30, count))
    genetic.cross(parents, children, 1.0, new_stream(rng))
    possible = {tuple(np.sort([*a[:cut], *b[cut:]])) for a in parents for b in parents for cut in range(count)}
    assert set(map(tuple, children)) <= possible
    assert count == 1 or not set(map(tuple, children)) <= set(map(tuple, parents))


@given(seeds, counts)
def test_mutation_redraws_one_knot_between_its_neighbours(seed, count):
    rng = np.random.default_rng(seed)
    children = (before := np.sort(rng.random((30, count)))).copy()
    genetic.mutate(children, 0.0, 1.0, 1.0, new_stream(rng))
    assert ((children != before).sum(axis=1) == 1).all()
    assert (np.diff(children, prepend=0, append=1) >= 0).all()


def test_selection_keeps_the_best_sets_in_order(rng):
    population, scores = rng.random((20, 3)), rng.random(20)
    expected = population[np.argsort(scores)[:5]]
    genetic.select(population, scores, 5)
    assert (population[:5] == expected).all()


@settings(max_examples=30)
@given(seeds, counts)
def test_the_best_score_never_gets_worse(seed, count):
    _, _, optimiser = setting(seed)
    objective, population = optimiser.objective, np.empty((24, count))
    genetic.draw(objective.problem, population, optimiser.stream)
    best = [
        genetic.evolve(objective.problem, objective.tape(count), population, (1, 6, 0.7, 0.9), optimiser.stream)[0]
        for _ in range(12)
    ]
    assert np.isfinite(best[0]) and (np.diff(best) <= 0).all()


def golden(optimiser, start):
    knots = start.knots.copy()
    return KnotSet(section.sweep(optimiser.objective.problem, optimiser.objective.tape(start.size), knots), knots)


def peeled(optimiser, start):
    optimiser.peel(start, shelf := Shelf(start.size))
    assert shelf.sizes.tolist() == list(range(start.size + 1))
    return shelf[start.size - 1]


MOVES = {
    "evolve": lambda optimiser, start: optimiser.evolve(start.size, Settings()),
    "descend": Optimiser.descend,
    "exchange": lambda optimiser, start: optimiser.exchange(start, 5),
    "insert": lambda optimiser, start: optimiser.resize(start, start.size + 2),
    "prune": lambda optimiser, start: optimiser.prune(optimiser.dense(), start.size),
    "anneal": lambda optimiser, start: optimiser.anneal(start, 0.01, 20),
    "peel": peeled,
    "neighbour": lambda optimiser, start: optimiser.neighbour(start.size + 1, [start], 3),
    "golden": golden,
}


@pytest.mark.parametrize("move", MOVES)
@settings(max_examples=25)
@given(seeds, counts, st.sampled_from([0, 1, 3]), st.sampled_from([2, 5]))
def test_a_move_reports_the_dense_rss_of_an_allowed_set(move, seed, count, degree, min_points):
    x, y, optimiser = setting(seed, degree, min_points)
    start = optimiser.even(count)
    found = MOVES[move](optimiser, start)
    knots = optimiser.objective.outward(found.knots)
    assert optimiser.objective.rss(found.score) == pytest.approx(naive.rss(x, y, knots, degree), rel=1e-6)
    assert naive.fewest_points(x, knots) >= min_points
    assert move not in ("descend", "exchange", "insert", "golden") or found.score <= start.score + 1e-12


def test_the_sampler_visits_counts_as_often_as_the_integrated_posterior_says(rng):
    x = np.arange(30.0)
    y = 0.12 * np.abs(x - 12) + 0.5 * rng.standard_normal(30)
    objective = Objective(merge_ties(x, y, np.ones(30)), Term(Space(1)), 0)
    # With α = 1 and room for one knot, the odds of that knot are its mean likelihood ratio, at the price.
    places = np.linspace(1, 28, 541)
    ratios = [np.exp((naive.rss(x, y, [], 1) - naive.rss(x, y, [place], 1)) / 0.5) for place in places]
    price = np.log(np.trapezoid(ratios, places) / 31)
    knots, count, stream, tape, visits = np.zeros(1), 0, new_stream(rng), objective.tape(1), []
    for _ in range(20_000):
        count = sample.sample(objective.problem, tape, knots, (count, 2), (0.5 / objective.unit, price, 1.0), stream)
        visits.append(objective.outward(knots)[0] if count else np.nan)
    assert np.isnan(visits).mean() == pytest.approx(0.5, abs=0.03)
    assert np.nanmean(visits) == pytest.approx(np.average(places, weights=ratios), abs=0.3)


@settings(max_examples=25)
@given(seeds, st.sampled_from([1, 3]))
def test_a_spliced_child_has_its_parents_knots_and_is_no_worse(seed, degree):
    x, y, optimiser = setting(seed, degree)
    first, second = (optimiser.evolve(6, Settings(generations=0)) for _ in range(2))
    child = optimiser.cross(first, second)
    cuts = [np.append(a.knots[:k], b.knots[k:]) for a, b in [(first, second), (second, first)] for k in range(7)]
    assert child.size == 6 and set(child.knots) <= {*first.knots, *second.knots}
    assert child.score <= min(first.score, second.score, 1.2 * min(map(optimiser.objective.score, cuts))) + 1e-12
    assert optimiser.objective.rss(child.score) == pytest.approx(
        naive.rss(x, y, optimiser.objective.outward(child.knots), degree)
    )
