"""Finding waves from the periodogram of what a formula leaves.

The other searches tune a frequency by its slope, which leads nowhere once there are a few cycles.
"""

import math
from collections.abc import Iterator
from itertools import combinations, islice, permutations

import numpy as np

from semgp.auto import tuning
from semgp.auto.periodogram import Peak, strongest_peak
from semgp.auto.stairs import stairs
from semgp.auto.switches import with_jump
from semgp.constraints import OnlyFunctions
from semgp.engine.budget import Clock
from semgp.expressions.expression import Expression, subtrees
from semgp.expressions.primitives import (
    ADD,
    DIV,
    EXP,
    FLOOR,
    IF_POSITIVE,
    LOG,
    MUL,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
)
from semgp.expressions.simple_numbers import NUDGE
from semgp.objectives.score import LEAST_SINE_GAIN
from semgp.selection.choosing import ModelSelection, Scored, best_of


class WaveSearch:
    def __init__(self, selection: ModelSelection) -> None:
        self._selection, self._scorer = selection, selection.quick
        self._data = data = selection.final.data.sample(tuning.SEARCH_ROWS, 0)
        whole, self._is_narrow = selection.final.data, len(data.features) <= tuning.RECOVERY_COLUMNS
        counts = (
            (x, len(np.unique(cells)))
            for x, cells in zip(whole.features, whole.X.T, strict=True)
            if x.kind != "table"
        )
        varied = (
            ((x,), min(count / 2.2, tuning.MOST_CYCLES))
            for x, count in counts
            if count >= tuning.LEAST_WAVE_VALUES
        )
        self._most_cycles: dict[Expression, float] = dict(islice(varied, tuning.RECOVERY_COLUMNS))
        self._columns = list(self._most_cycles)

    def _offered(self, *expressions: Expression) -> list[Expression]:
        allowed = OnlyFunctions({ADD, MUL, *self._selection.functions})
        return [each for each in expressions if allowed.accepts(each, self._data)]

    def _angles(self, base: Expression) -> list[Expression]:
        """The columns, simple functions of one or two, and the parts of the formula so far."""
        columns, few = self._columns, self._columns[: tuning.PAIRED_COLUMNS]
        bent = [(*x, f) for x in few for f in (SQUARE, SQRT, LOG)] + [(1.0, *x, DIV) for x in few]
        pairs = [(*a, *b, f) for a, b in combinations(few, 2) for f in (MUL, ADD, SUB)]
        pairs += [(*a, *b, DIV) for a, b in permutations(few, 2)]
        inner = [
            base[parts[0] : root] for root, parts in enumerate(subtrees(base)) if len(parts) == 2
        ]
        return list(dict.fromkeys(self._offered(*columns, *bent, *pairs, *inner)))

    def peaks(self, base: Expression) -> list[tuple[Peak, Expression, Expression]]:
        """(peak, angle, envelope) of the strongest few, if they are beyond chance."""
        data = self._data
        outputs = data.evaluate([base])[0]
        near = self._selection.objective.linearised(data, base)
        weights = near.unit_weights
        errors = near.y - outputs - weights @ (near.y - outputs) / data.rows
        unit = near.spread or 1.0  # keeps the squares within float64
        noise = unit * math.sqrt(weights @ (errors / unit) ** 2 / data.rows)
        if not 0 < noise < math.inf:
            return []
        envelopes = [(1.0,), *self._columns[: tuning.PAIRED_COLUMNS], *[base] * (len(base) > 1)]
        angles, found = self._angles(base), []
        heights = data.evaluate(envelopes)
        with np.errstate(over="ignore"):
            masses = weights * heights**2
            totals = masses.sum(axis=1)
        for angle, values in zip(angles, data.evaluate(angles), strict=True):
            if not 0 < np.ptp(values) < math.inf:
                continue
            is_column = angle in self._columns
            most = (
                self._most_cycles[angle]
                if is_column
                else min(data.rows / 8, tuning.MOST_INNER_CYCLES)
            )
            for envelope, height, mass, total in islice(
                zip(envelopes, heights, masses, totals, strict=True), None if is_column else 1
            ):
                if most > 2 * tuning.LEAST_CYCLES and 0 < total < math.inf:
                    peak = strongest_peak(values, weights * height * (errors / noise), mass, most)
                    # What an approximation leaves has slow ripples, which are no waves.
                    is_plain = is_column and envelope == (1.0,)
                    share = tuning.WAVE_SHARE if is_plain else tuning.INNER_WAVE_SHARE
                    nats = (
                        data.independence * (peak.nats - share * data.rows / 2)
                        - len(angle)
                        - len(envelope)
                    )
                    found.append(
                        (
                            peak._replace(nats=nats, amplitude=noise * peak.amplitude),
                            angle,
                            envelope,
                        )
                    )
        clear = [each for each in found if each[0].nats > tuning.PEAK_NATS]
        ranked = sorted(clear, key=lambda each: -each[0].nats)
        plain = [each for each in ranked if len(each[1]) == 1 and each[2] == (1.0,)]
        return list(dict.fromkeys([*ranked[: tuning.TRIED_PEAKS], *plain[:1]]))

    def _with_wave(
        self, base: Expression, peak: Peak, angle: Expression, envelope: Expression
    ) -> Iterator[Expression]:
        """As it is, and with a height that decays, grows as a power, or has a peak of its own."""
        wave = (peak.frequency, *angle, MUL, peak.phase, ADD, SIN)
        heights = [envelope]
        if envelope == (1.0,) and len(angle) == 1:
            values = self._data.evaluate([angle])[0]
            middle, span = float(values.mean()), float(np.ptp(values))
            centred = (*angle, -middle * NUDGE, ADD)
            heights += [(rate / span, *centred, MUL, EXP) for rate in (-2 * NUDGE, -10 * NUDGE)]
            heights += [(-10 * NUDGE / span**2, *centred, SQUARE, MUL, EXP)]
            heights += [(*angle, -0.5 * NUDGE, POW)] * bool(values.min() > 0)
        for height in self._offered(*heights):
            yield (*base, peak.amplitude, *height, MUL, *wave, MUL, ADD)

    def grown(self, base: Expression, clock: Clock) -> Iterator[Expression]:
        """With one more wave, staircase or step each time, for as long as that pays."""
        selection, scorer = self._selection, self._scorer
        best = self._rough(base)
        for _ in range(
            tuning.MOST_WAVES * bool({SIN, FLOOR, IF_POSITIVE} & set(selection.functions))
        ):
            peaks = [] if clock.expired else self.peaks(best.expression)
            trials = self._offered(
                *(x for each in peaks for x in self._with_wave(best.expression, *each))
            )
            for peak, angle, envelope in peaks if FLOOR in selection.functions else ():
                if len(angle) == 1 and envelope == (1.0,) and not selection.objective.has_link:
                    rows = scorer.data.sample(tuning.STAIR_ROWS, 0)
                    trials += map(selection.simplify, stairs(rows, best.expression, peak, angle))
            if IF_POSITIVE in selection.functions and self._is_narrow and not clock.expired:
                near = selection.objective.linearised(self._data, best.expression)
                trials += map(selection.simplify, filter(None, [with_jump(near, best.expression)]))
            rough = sorted((scorer.refit(each, 2) for each in trials), key=lambda fit: fit.deviance)
            fits = (
                scorer.refit(x.expression, tuning.WAVE_STEPS).expression
                for x in rough[: tuning.FITTED_WAVES]
            )
            scored = [self._rough(selection.simplify(each)) for each in fits]
            to_beat, best = best, best_of([best, *scored])
            if not best.deviance < (1 - LEAST_SINE_GAIN) * to_beat.deviance:
                return
            yield best.expression

    def _rough(self, formula: Expression) -> Scored:
        """Without the constraints, which a formula on its way to the law may not meet yet."""
        deviance = self._scorer.fitter.deviance(formula)
        return Scored(self._scorer.cost(formula, deviance), deviance, formula)
