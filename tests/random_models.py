"""Random finite models, and a slow reference that answers their queries by listing every value of the noise."""

import itertools
import math

from causal_abstractions.finite.random import random_diagram, random_scm
from causal_abstractions.graph.query import Query, Variable

__all__ = ["enumerate_query", "joint_table", "random_diagram", "random_scm", "solve", "units"]


def joint_table(scm, do=None):
    """The exact distribution as `(table, weights)`, with one row for each possible joint value."""
    joint = scm.do(do or {}).distribution()
    return joint.index.to_frame(index=False), joint.to_numpy(float)


def units(scm):
    """Every value of the noise, with its probability."""
    for values in itertools.product(*scm.noise.values()):
        unit = dict(zip(scm.noise, values, strict=True))
        yield unit, math.prod(scm.noise[name][value] for name, value in unit.items())


def solve(scm, unit, do):
    """All variables for one unit under one intervention, by running the mechanisms one value at a time."""
    values = {**unit, **do}
    for name, mechanism in scm.mechanisms.items():
        if name not in do:
            cell = tuple(scm.levels[source].index(values[source]) for source in mechanism.inputs)
            values[name] = scm.domains[name][mechanism.cells[cell]]
    return values


def enumerate_query(scm, query):
    """Def. 11, literally."""

    def response(variable, unit):
        do = {name: response(value, unit) if isinstance(value, Variable) else value for name, value in variable.world}
        return solve(scm, unit, do)[variable.name]

    answer = 0
    for term in Query.parse(query).terms:
        total = evidence = 0
        for unit, mass in units(scm):
            if all(event.holds(response(event.variable, unit)) for event in term.given):
                evidence += mass
                if all(event.holds(response(event.variable, unit)) for event in term.events):
                    total += mass * (response(term.mean, unit) if term.mean else 1)
        answer += term.coefficient * total / evidence
    return answer
