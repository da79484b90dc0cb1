"""From an estimator's parameters and rows to a model, for the regressor and the classifier."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np

from semgp.auto.method import Auto
from semgp.checks import check_types
from semgp.constraints import Constraint
from semgp.data import Frame
from semgp.data.dataset import Dataset
from semgp.data.features import Choice, choose_features, named_features
from semgp.data.screening import screen_categories
from semgp.errors import SemgpError
from semgp.estimators import inputs, knowledge
from semgp.estimators.fitted import FittedEstimator
from semgp.expressions.expression import Expression, Feature, tables_of
from semgp.fitting.checkpoints import Checkpoint, fingerprint, screens_categories
from semgp.fitting.driver import Budget, Found, Progress, fit_each, with_new_budget
from semgp.fitting.first_checkpoints import first_keys
from semgp.fitting.islands import cluster_for
from semgp.formula import Formula
from semgp.geometric.method import Geometric
from semgp.jit.definitions import fingerprint_of
from semgp.jit.threads import thread_count
from semgp.methods.catalogue import get_method
from semgp.model.building import calibrated_jointly, is_scored_lazily, schema_of
from semgp.model.model import Front, Label, Model, Task
from semgp.objectives.likelihoods import Objective
from semgp.selection.levels import LEAST_LEVELS
from semgp.settings import Settings
from semgp.structures.base import Structure
from semgp.structures.units import Dimensionless
from semgp.templates.template import Template, read_template

_PROBLEM_PARAMETERS = (
    *("method", "functions", "population_size", "max_size"),
    *("loss", "units", "target_unit", "constraints", "structure"),
)
# They count only where they are set, so that a checkpoint from before they existed still fits.
_LATER_PARAMETERS = "quantile", "template", "parameters", *knowledge.NAMES

_PARAMETER_TYPES = {
    "true or false": ("warm_start", "vote"),
    "a path": ("checkpoint",),
    "text": ("target_unit", "scheduler"),
    "a function": ("on_progress",),
}


class SymbolicEstimator(FittedEstimator):
    _TASK: ClassVar[Task]
    _SCORING_SECONDS: ClassVar[float]  # roughly, for one formula on one row

    method: Any
    generations: int | None
    max_size: int | None
    max_time: float | None
    constraints: Sequence[Constraint] | None
    structure: Callable[[Dataset, Objective], Structure] | None
    random_state: Any
    starting_formulas: Sequence[str | Formula] | None
    units: Mapping[str, str] | None
    template: str | None
    parameters: Any
    warm_start: bool
    checkpoint: str | os.PathLike[str] | None
    scheduler: str | None = None  # an estimator that an earlier version pickled has none

    def _with_template(self, sample: inputs.Sample) -> tuple[inputs.Sample, Template | None]:
        """Without the rows on which a template's columns have gaps, since a fill would bias it."""
        if self.template is None:
            if self.parameters is not None:
                raise SemgpError("parameters need a template")
            return sample, None
        if self.units is not None or self.structure is not None:
            raise SemgpError("a template cannot be used with units or a structure")
        frame = sample.frame
        template = read_template(self.template, self.parameters, frame.columns)
        if any(each.column == sample.exposure_column for each in template.features):
            raise SemgpError("the template is multiplied by the exposure, so leave that out of it")
        return inputs.without_gaps(sample, template.features, template.indices), template

    def _choose_features(
        self, sample: inputs.Sample, template: Template | None, targets: Sequence[np.ndarray]
    ) -> Choice:
        frame, size = sample.frame, sample.exposure
        if template:
            choice = named_features(frame, template.features, template.indices)
        else:
            choice = choose_features(frame, left_out=sample.exposure_column)
            if not self.checkpoint or screens_categories(Path(self.checkpoint)):
                rates = targets if size is None else [each / size for each in targets]
                screen_categories(choice, frame, rates, sample.weights if size is None else size)
        if sample.exposure_column:
            choice.schema |= named_features(frame, [Feature(sample.exposure_column)], ()).schema
        for text in sample.notes:
            choice.warn(text)
        for text in choice.warnings:
            warnings.warn(text, stacklevel=4)
        return choice

    def _fit(
        self,
        sample: inputs.Sample,
        template: Template | None,
        objective: Objective,
        started: float,
        on_progress: Progress | None,
        targets: Mapping[int, np.ndarray],
        classes: Sequence[Label] = (),
    ) -> None:
        """Search once for each of `targets`, which are keyed by their class's index, or by 0."""
        check_types(vars(self) | {"on_progress": on_progress}, _PARAMETER_TYPES)
        frame, choice = (
            sample.frame,
            self._choose_features(sample, template, list(targets.values())),
        )
        starts = self._starting_formulas(choice.features, frame, classes, list(targets))
        settings = knowledge.applied(vars(self), self._settings(objective, frame), frame, choice)
        text_columns = [x.column for each in starts for start in each for x in tables_of(start)]
        if template:
            text_columns += template.indices
        elif isinstance(settings.method, Auto) and not settings.structure:
            text_columns += [
                x for x, own in choice.schema.items() if len(own.levels) >= LEAST_LEVELS
            ]
        datasets = inputs.datasets_for(
            sample, choice.features, targets.values(), text_columns, not template
        )
        given = len(inputs.read_starting_formulas(self.starting_formulas))
        own_settings = [
            replace(settings, starting_formulas=each, kept_formulas=each[:given], template=template)
            for each in starts
        ]
        key = self._problem_key(datasets) if self.warm_start or self.checkpoint else ""
        with cluster_for(self.scheduler, own_settings[0]) as cluster:
            budget = self._budget(settings, datasets[0], perf_counter() - started, on_progress)
            founds = fit_each(
                list(zip(datasets, own_settings, strict=True)),
                replace(budget, cluster=cluster),
                vars(self).get("_states", {}).get(key, ()) if self.warm_start else (),
                self._open_checkpoint(key, own_settings[0], sample, choice.features, targets),
            )
        exposure = sample.exposure_column
        fronts = tuple(map(partial(self._front, exposure=exposure), founds, datasets, targets))
        self._adopt(
            Model(
                self._TASK,
                sample.target,
                frame.columns,
                calibrated_jointly(fronts, founds, datasets) if len(fronts) > 1 else fronts,
                tuple(classes),
                frame.named,
                schema_of(founds, choice, datasets[0], sample.attrs, exposure),
                self.template or "",
                knowledge.sentences(settings),
                settings.bounds,
                exposure,
                sample.unit_weight,
            )
        )
        self._histories = [{k: np.asarray(v) for k, v in each.history.items()} for each in founds]
        if self.warm_start:
            self._states = {key: [with_new_budget(found.state()) for found in founds]}
        self._column_notes = list(choice.notes)
        self.interrupted_ = founds[-1].interrupted

    def _front(self, found: Found, data: Dataset, positive: int, exposure: str | None) -> Front:
        raise NotImplementedError

    def _target_unit(self) -> str | None:
        raise NotImplementedError

    def _settings(self, objective: Objective, frame: Frame) -> Settings:
        names = "population_size", "generations", "functions"
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        if not (self.structure is None or callable(self.structure)):
            raise SemgpError("structure must be a subclass of semgp.extend.Structure")
        return Settings(
            get_method(self.method, **given),
            objective,
            inputs.read_seed(self.random_state),
            thread_count(self.n_jobs),
            self.max_size,
            constraints=knowledge.own_constraints(self.constraints),
            structure=self._structure(frame),
        )

    def _structure(self, frame: Frame) -> Callable[[Dataset, Objective], Structure] | None:
        if self.units is not None and not isinstance(self.units, Mapping):
            raise SemgpError("units must map column names to units, such as {'mass': 'kg'}")
        for column in self.units or ():
            frame.cells(column)
        if (target_unit := self._target_unit()) is None:
            return self.structure
        if self.structure is not None:
            raise SemgpError("units and a structure cannot be used together")
        return partial(Dimensionless, units=self.units or {}, target_unit=target_unit)

    def _budget(
        self, settings: Settings, data: Dataset, spent: float, on_progress: Progress | None
    ) -> Budget:
        """`spent` is the part of `max_time` that preparing the table has used."""
        budget = Budget(settings.method.generations, self.max_time, on_progress=on_progress)
        if self.max_time is None:
            return budget
        return replace(
            budget,
            steps=math.inf if self.generations is None else budget.steps,
            seconds=max(self.max_time - spent, self.max_time / 2),
            seconds_per_formula=0.0
            if is_scored_lazily(data)
            else data.rows * self._SCORING_SECONDS,
        )

    def _problem_key(self, datasets: list[Dataset]) -> str:
        """Equal for fits that can share a state: the same rows, and the same kind of formula."""
        first, parameters = datasets[0], self.get_params(deep=False)
        weights = [] if first.weights is None else [first.weights]
        arrays = first.X, *weights, *(each.y for each in datasets)
        later = [
            repr((x, parameters[x])) for x in _LATER_PARAMETERS if parameters.get(x) is not None
        ]
        definition = fingerprint_of(
            [*(parameters.get(name) for name in _PROBLEM_PARAMETERS), *later]
        )
        return fingerprint([first.features, definition], arrays)

    def _open_checkpoint(
        self,
        key: str,
        settings: Settings,
        sample: inputs.Sample,
        features: list[Feature],
        targets: Mapping[int, np.ndarray],
    ) -> Checkpoint | None:
        if not self.checkpoint:
            return None
        seed, starts = settings.seed, settings.starting_formulas
        run = [self.generations, self.max_time, starts, self.random_state is not None and seed]

        def earlier() -> list[str]:
            table = Dataset(sample.frame.matrix(features), sample.y, features, sample.weights)
            return first_keys(table, targets.values(), self.get_params(deep=False), starts, seed)

        return Checkpoint(Path(self.checkpoint), fingerprint(run, prefix=key), seed, earlier)

    def _warn_if_interrupted(self) -> Self:
        if self.interrupted_:
            warnings.warn("the fit was interrupted, and keeps the best so far", stacklevel=3)
        return self

    def _starting_formulas(
        self,
        features: list[Feature],
        frame: Frame,
        classes: Sequence[Label],
        positives: Sequence[int],
    ) -> list[list[Expression]]:
        """For each search: the user's formulas and, on a warm start, the last front."""
        given = inputs.read_starting_formulas(self.starting_formulas)
        earlier: dict[int, list[Expression]] = {}
        if self.warm_start and self.__sklearn_is_fitted__():
            model = self.model_
            if (model.columns, model.classes) != (frame.columns, tuple(classes)):
                raise SemgpError("warm_start needs the columns and classes of the last fit")
            # Inside a structure the search is not for whole formulas.
            is_geometric = isinstance(get_method(self.method), Geometric)
            is_whole = not (self.units or self.structure or self.template or is_geometric)
            for front in model.fronts if is_whole else ():
                # A table is made anew by each fit, and an exposure is no part of the search.
                kept = (
                    x.expression
                    for x in front.candidates
                    if not x.is_vote and not tables_of(x.expression)
                )
                earlier[front.positive] = [each[: -2 if model.exposure else None] for each in kept]
        return [
            [inputs.over_features(each, features, frame) for each in given + earlier.get(at, [])]
            for at in positives
        ]
