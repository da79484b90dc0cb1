"""The trees of one run, and which of them is grown next."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np

from semgp.auto.grafts import tuning
from semgp.auto.grafts.trees import Tree
from semgp.expressions.expression import Expression
from semgp.selection.choosing import form_of


class Pool:
    def __init__(self, trees: Iterable[Tree] = (), visits: Counter[int] | None = None) -> None:
        self._by_form: dict[Expression, Tree] = {}
        self._front: list[Tree] = []  # on length and loss, from the shortest
        self.visits = visits or Counter()  # how often each behaviour has been a parent
        for each in trees:
            self.add(each)

    @property
    def trees(self) -> list[Tree]:
        return list(self._by_form.values())

    def __contains__(self, formula: Expression) -> bool:
        return form_of(formula) in self._by_form

    def add(self, tree: Tree) -> None:
        form = form_of(tree.formula)
        if form not in self._by_form or tree.loss < self._by_form[form].loss - tuning.REFITTED_GAIN:
            self._by_form[form] = tree
            ranked, self._front = sorted([*self._front, tree], key=lambda x: (x.length, x.loss)), []
            for each in ranked:
                if not self._front or each.loss < self._front[-1].loss:
                    self._front.append(each)

    def best(self, penalty: float) -> Tree:
        return min(self._front, key=lambda each: each.cost(penalty))

    def lag(self, tree: Tree) -> float:
        """How far it is behind the trees that are no longer."""
        shorter = [x for x in self._front if x.length <= tree.length] or self._front[:1]
        return tree.cost(tuning.LAG_PENALTY) - min(x.cost(tuning.LAG_PENALTY) for x in shorter)

    def thinned(self) -> "Pool":
        return Pool(sorted(self.trees, key=self.lag)[: tuning.KEPT_TREES], self.visits)

    def parent(self, penalty: float, rng: np.random.Generator) -> Tree:
        """The best within a random length, but for the behaviours that have been grown before.

        Terms that merely approximate can gain more for their length than a law's own do at first,
        so without that cap a clean, short tree would never get its turn.
        """
        longest = math.inf
        if rng.random() < tuning.CAPPED_SHARE:
            top = tuning.CAP_GROWTH * self.best(tuning.CAP_PENALTY).length + tuning.CAP_ROOM
            longest = tuning.LOWEST_CAP * (top / tuning.LOWEST_CAP) ** rng.random()

        def cost(tree: Tree) -> float:
            familiarity = self.visits[tree.behaviour] ** tuning.VISIT_POWER
            return tree.cost(penalty) + tuning.VISIT_PENALTY * familiarity

        within = (each for each in self._by_form.values() if each.length <= longest)
        chosen = min(within, key=cost, default=self._front[0])
        self.visits[chosen.behaviour] += 1
        return chosen
