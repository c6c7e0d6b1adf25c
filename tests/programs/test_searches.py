"""The exact search against brute force, and one contract for both searches."""

import itertools

import numpy as np
import pandas as pd
import pytest

from governance.programs import parse_rule
from governance.programs.annealing import anneal
from governance.programs.exact import exact_search
from governance.programs.language import Cells, Flag, size
from governance.programs.scoring import Scores, assess, f1_loss

NAMES = list("abcde")
PREDICATES = [Flag(name) for name in NAMES]
PATTERNS = pd.DataFrame(itertools.product([False, True], repeat=len(NAMES)), columns=NAMES)
SHAPES = [
    "a",
    "a and not b",
    "a or b",
    "b if a else not b",
    "a and (b or c)",
    "a or (b and c)",
    "a and (c if b else d)",
    "a or (c if b else d)",
    "(b or c) if a else d",
    "c if a and b else d",
    "(c if b else d) if a else e",
    "a and b and (c or d)",
    "a and (b or (c and d))",
    "a or (b and (c or d))",
    "a or b or c or d",
    "(a or b) and (c or d)",
    "(a and b) or (c and d)",
    "d if (b if a else c) else e",
]


def annealed(predicates, cells, decisions, max_size, loss=f1_loss):
    return list(anneal(predicates, cells, decisions, max_size, loss=loss, seed=0, steps=3000))


@pytest.fixture(scope="module")
def every_program():
    """For each size, the truth table on PATTERNS of every program, straight from the grammar."""
    bits = 1 << np.arange(len(PATTERNS), dtype=np.uint32)
    atoms = np.array([0, *(bits[PATTERNS[name]].sum() for name in NAMES)], dtype=np.uint32)
    tables = {1: np.concatenate([atoms, ~atoms])}
    for total in range(2, 8):
        found = [~tables[total - 1]]
        for sizes in itertools.product(tables, repeat=2):
            if sum(sizes) + 1 == total:
                left, right = np.ix_(*(tables[part] for part in sizes))
                found += [left & right, left | right]
        for sizes in itertools.product(tables, repeat=3):
            if sum(sizes) + 1 == total:
                condition, then, otherwise = np.ix_(*(tables[part] for part in sizes))
                found.append(condition & then | ~condition & otherwise)
        tables[total] = np.unique(np.concatenate([part.ravel() for part in found]))
    return {total: (table[:, None] & bits) > 0 for total, table in tables.items()}


@pytest.mark.parametrize("seed", range(36))
def test_exact_search_equals_brute_force_at_every_size(every_program, seed):
    rng = np.random.default_rng(seed)
    patterns = rng.choice(len(PATTERNS), 150, p=rng.dirichlet(np.full(len(PATTERNS), 2)))
    frame = PATTERNS.iloc[patterns]
    noise = rng.random(len(frame)) < rng.choice([0.05, 0.3])
    decisions = parse_rule(SHAPES[seed % len(SHAPES)]).predict(frame) ^ noise
    rare = 2 * decisions.sum() <= len(decisions)
    hits, all_rows = (
        np.bincount(some, minlength=len(PATTERNS)) for some in (patterns[decisions == rare], patterns)
    )
    cells, best, smallest = Cells.of(frame), -1, None
    for max_size, tables in every_program.items():
        claims = tables[tables[:, patterns[0]] == decisions[0]] == rare
        f1 = (2 * (claims @ hits) / (hits.sum() + claims @ all_rows)).max()
        if f1 > best:
            best, smallest = f1, max_size
        found = exact_search(PREDICATES, cells, decisions, max_size)[-1]
        assert (-f1_loss(decisions, cells.truth(found)), size(found)) == (best, smallest)
        assert cells.truth(found)[0] == decisions[0]


@pytest.mark.parametrize("text", SHAPES)
@pytest.mark.parametrize("flipped", [False, True])
def test_exact_search_finds_every_shape(text, flipped):
    hidden, cells = parse_rule(text), Cells.of(PATTERNS)
    decisions = hidden.predict(PATTERNS) ^ flipped
    found = exact_search(PREDICATES, cells, decisions, 7)[-1]
    assert (cells.truth(found) == decisions).all()
    assert size(found) == hidden.size


@pytest.mark.parametrize("search", [exact_search, annealed])
@pytest.mark.parametrize("max_size", [1, 3, 7])
def test_a_search_keeps_to_its_size_and_to_the_rows_decision(search, max_size):
    frame = pd.concat([PATTERNS] * 4)
    decisions = (frame["a"] & frame["b"]).to_numpy(copy=True)
    decisions[0] = True  # against the rule that fits all other rows
    cells = Cells.of(frame)
    for program in search(PREDICATES, cells, decisions, max_size):
        assert size(program) <= max_size
        assert cells.truth(program)[0]


@pytest.mark.parametrize("search", [exact_search, annealed])
def test_a_search_finds_a_short_rule(search):
    cells = Cells.of(PATTERNS)
    decisions = parse_rule("a and (b or not c)").predict(PATTERNS)
    assert (cells.truth(search(PREDICATES, cells, decisions, 7)[-1]) == decisions).all()


def test_the_annealer_follows_its_loss():
    cells = Cells.of(PATTERNS)
    decisions = parse_rule("a and b").predict(PATTERNS)

    def answers_when_a_miss_costs(price):
        def loss(wanted, given):
            return price * (wanted & ~given).sum() + (given & ~wanted).sum()

        return cells.truth(annealed(PREDICATES, cells, decisions, 1, loss)[-1])

    assert not answers_when_a_miss_costs(0.1).any()
    assert answers_when_a_miss_costs(10)[decisions].all()


def test_scores_of_a_known_table():
    decisions = np.repeat([True, True, False, False], [15, 5, 10, 70])
    answers = np.repeat([True, False, True, False], [15, 5, 10, 70])
    assert assess(decisions, answers, True) == ("faithful", Scores(30 / 45, (0.75 + 0.875) / 2, 0.6))
    assert assess(~decisions, ~answers, True)[1] == Scores(30 / 45, (0.75 + 0.875) / 2, 70 / 75)


def test_a_constant_earns_nothing_from_a_lopsided_neighbourhood():
    decisions, always = np.arange(100) >= 3, np.ones(100, dtype=bool)
    assert assess(decisions, always, True) == ("unfaithful", Scores(0.0, 0.5, 0.97))
    assert assess(always, always, True) == ("stable", Scores(None, None, 1.0))
    assert assess(~always, always, True) == ("unfaithful", Scores(None, 0.5, 0.0))
