"""Which edits to try, and in what order."""

from collections.abc import Callable, Hashable

import numpy as np

from governance.meijer.catalogue import Space
from governance.metamodel.expression import MAX_JOINT_FEATURES, Apply, Sum, columns_of, walk
from governance.metamodel.ranges import box_of, is_finite
from governance.metamodel.search.algebra import tidy
from governance.metamodel.search.growing import additions, replacements
from governance.metamodel.search.linearised import Linearised, Move
from governance.metamodel.search.problem import EXACT, Problem
from governance.metamodel.search.pruning import cuts, shifts
from governance.metamodel.search.rearranging import merges, outer_functions, transfers
from governance.metamodel.search.tuning import Fit, tune
from governance.metamodel.search.vocabulary import Vocabulary
from governance.metamodel.search.knobs import K
import collections
from dataclasses import replace

STAT = collections.defaultdict(lambda: [0, 0, 0.0])

from governance.metamodel.expression import Term


def measure(tree):
    """depth, width, factors"""
    depth = width = most = 0
    for term in tree.terms:
        joint = 0
        for f in term.factors:
            if isinstance(f, Sum):
                d, w, m = measure(f)
            elif isinstance(f, Apply):
                d, w, m = measure(f.argument)
                if len(f.argument.terms) > 1:
                    w = len(columns_of(f))
            else:
                d, w, m = 0, 1, 0
            depth, most, joint = max(depth, d), max(most, m), joint + w
        width, most = max(width, joint), max(most, len(term.factors))
    return depth + (len(tree.terms) > 1 or any(len(t.factors) > 1 for t in tree.terms)), width, most


Front = dict[int, Fit]


class Search:
    def __init__(self, problem: Problem, vocabulary: Vocabulary, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        self.vocabulary = vocabulary
        self.box = box_of(problem.inputs.schema)
        self.front: Front = {}
        self.doubts: dict[Hashable, tuple[int, float]] = {}
        self.rounds = 0
        self._view = None

    def view(self, fit):
        if self._view is None or self._view.fit is not fit:
            self._view = Linearised(fit, self.problem)
        return self._view

    def admits(self, tree: Sum) -> bool:
        d, w, m = measure(tree)
        return d <= K.get("depth", 99) and w <= K.get("joint", 8) and m <= K.get("factors", 99)

    def settle(self, tree: Sum, steps: int, goal: float = np.inf) -> Fit | None:
        tree, loss = tune(tree, self.problem, steps, goal=goal, tolerance=K.get("tol", 2e-3))
        if loss == np.inf or not is_finite(tree := tidy(tree), self.box):
            return None
        fit = Fit(tree, loss, tree.size)
        if fit.size not in self.front or loss < self.front[fit.size].loss:
            self.front[fit.size] = fit
        return fit

    def choose(
        self, fit: Fit, moves: list[Move], worth: Callable[[float, float], float], floor: float, pre=False
    ) -> Fit | None:
        self.rounds += 1

        def doubted(move):
            when, short = self.doubts.get(move.key, (-1000, 0.0))
            return move.gain - short * K.get("decay", 0.95) ** (self.rounds - when)

        ranked = sorted(
            ((worth(doubted(m), m.cost), i) for i, m in enumerate(moves) if np.isfinite(m.gain)), reverse=True
        )
        short, seen = [], set()
        known = {id(term.node) for term in self.view(fit).terms}
        for _, place in ranked:
            move = moves[place]
            if move.key in seen:
                continue
            seen.add(move.key)
            tree = move.build()
            neat = tidy(tree, known)
            cost = neat.size - fit.size
            if self.admits(neat):
                short.append((worth(doubted(move), cost), cost, move, neat if pre else tree))
            if len(short) >= K.get("short", 6) or len(seen) > 20:
                break
        short.sort(key=lambda one: -one[0])
        best, best_worth, best_move = None, floor, None
        for promise, cost, move, tree in short[: K["trials"]]:
            if promise <= floor or (best and promise - (1 - K["lazy"]) * abs(promise) <= best_worth):
                break
            tried = self.settle(tree, K["steps"])
            gain = -fit.loss if tried is None else fit.loss - tried.loss
            name = move.key[0].split()[0]
            STAT[name][0] += 1
            self.doubts[move.key] = (self.rounds, max(0.0, move.gain - gain))
            if tried and (actual := worth(gain, tried.size - fit.size)) > best_worth:
                best, best_worth, best_move = tried, actual, move
            if K["log"] > 1:
                print("      ", name, move.key[2:], cost, f"{move.gain / fit.loss:.4f} {gain / fit.loss:.4f}")
        if best:
            name = best_move.key[0].split()[0]
            STAT[name][1] += 1
            if K["log"]:
                print(self.rounds, name, best_move.key[2:], best.size, f"{best.loss:.5f}")
        return best

    def grow(self, fit: Fit) -> Fit | None:
        view = self.view(fit)
        moves = additions(view, self.vocabulary, self.rng) + shifts(view)
        if self.rng.random() < K.get("pwrap", 1):
            moves += outer_functions(view, self.vocabulary, self.rng)
        if self.rng.random() < K.get("pmerge", 1):
            moves += merges(view, self.vocabulary)
        moves = [
            m if m.key[0] in ("add", "level", "thresholds") else replace(m, gain=m.gain * K.get("plain", 1))
            for m in moves
        ]
        return self.choose(fit, moves, lambda gain, cost: gain / (max(cost, 0) + K["c0"]), 1e-4 * fit.loss)

    def swap(self, fit: Fit) -> Fit | None:
        view = self.view(fit)
        moves = shifts(view)
        if "replace" not in K["off"]:
            moves += replacements(view, self.vocabulary)
        if "transfer" not in K["off"]:
            moves += transfers(view, self.rng)
        price = K["price"] * fit.loss / max(fit.size, 10)
        return self.choose(fit, moves, lambda gain, cost: gain - price * cost, 1e-3 * fit.loss, True)

    def prune(self, fit: Fit, most=1000) -> Fit | None:
        return self.choose(
            fit,
            cuts(self.view(fit)),
            lambda gain, cost: gain / min(-cost, most) if cost < 0 else -np.inf,
            -np.inf,
            True,
        )

    def best(self, size):
        return min((fit for fit in self.front.values() if fit.size <= size), key=lambda fit: fit.loss)


def improve(
    start: Sum, problem: Problem, vocabulary: Vocabulary, max_size: int, rounds: int, rng: np.random.Generator
) -> Fit:
    s = Search(problem, vocabulary, rng)
    s.settle(problem.best_constant(), 3)
    fit = s.settle(start, 5) or s.best(max_size)

    def polish(fit):
        for _ in range(K.get("polish", 4)):
            if fit.loss < EXACT or not (new := s.swap(fit)):
                break
            fit = new
        return fit

    def up(fit, size):
        while fit.size < size and fit.loss > EXACT and (new := s.grow(fit) or s.grow(fit)):
            fit = new
        return fit

    def down(fit, size):
        while fit.size > size and (new := s.prune(fit, fit.size - size + K.get("slack", 4))):
            fit = new
        return fit

    while True:
        fit = polish(up(fit, max_size * (1 + K["over"] * rng.uniform(0.5, 1.5))))
        fit = polish(down(fit, max_size))
        if K["log"]:
            print("CYCLE", s.rounds, s.best(max_size).loss)
        if s.rounds >= rounds or fit.loss < EXACT:
            break
        s.rounds += 1
        fit = down(fit, max_size * (1 - K["under"] * rng.uniform(0, 2)))
    fit = s.best(max_size)
    while fit.loss < EXACT and (new := s.prune(fit)) and new.loss < EXACT:
        fit = new
    return fit
