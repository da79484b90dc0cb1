"""Small searches, and ways to call their operators one at a time."""

import numba

import semgp
from semgp.engine.budget import Clock
from semgp.engine.search import Search
from semgp.expressions.nodes import encode
from semgp.jit.plugins import invoke


def started(method, problem, generations=0, /, seed=0, **settings):
    method = semgp.get_method(method, **{"stop_when_solved": False} | settings)
    search = Search(method, semgp.get_problem(problem), seed)
    search.evolve(Clock(), generations)
    return search


def prepare(search, bound):
    for each in bound.walk():
        if each.operator.prepare:
            each.update(each.operator.prepare(search, each.options))


def program(search, text):
    return encode(semgp.Formula.parse(text).expression, search.problem.features, search.primitives)


def members(search):
    return [
        search.expression(search.program(slot), (1, 0)) for slot in range(search.population.count)
    ]


@numba.njit
def _call(holder, first, second):
    return invoke(holder.selection, first, second)


def select(search, mate=-1):
    return _call(search.breeder, search.runs[0], mate)


@numba.njit
def _cross(breeder, run, mother, father):
    return invoke(breeder.crossover, run, mother, father)


def cross(search, mother, father):
    return _cross(search.breeder, search.runs[0], mother, father)


@numba.njit
def _mutate(breeder, run, parent):
    return invoke(breeder.mutation, run, parent)


def mutate(search, parent):
    return _mutate(search.breeder, search.runs[0], parent)
