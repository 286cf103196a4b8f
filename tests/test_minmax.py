"""Min-max against the sharp bounds, and neural identification against the symbolic verdict."""

import matplotlib.figure
import numpy as np
import pytest
from random_models import joint_table, random_scm

import causal_abstractions as ca
from causal_abstractions.finite.frequencies import read_data
from causal_abstractions.finite.program import Program
from causal_abstractions.finite.tables import TooLarge
from causal_abstractions.ncm.minmax import min_max

EFFECT, BOTH, TREATED = "E[Y | do(X=1)] - E[Y | do(X=0)]", "P(Y[X=1]=1, Y[X=0]=0)", "P(Y=1 | do(X=1))"


@pytest.mark.parametrize(
    ("diagram", "query", "settings"),
    [
        ("Z -> X -> Y; X <-> Y", EFFECT, []),
        ("X -> Y", BOTH, []),
        ("X -> Y; X <-> Y", "P(Y[X=0]=0 | X=1, Y=1)", [{"X": 0}]),
        ("X -> M -> Y", BOTH, []),
        ("X -> M -> Y; X -> Y; M <-> Y", "E[Y[X=1, M=M[X=0]]]", []),
    ],
)
def test_min_max_reaches_the_sharp_bounds(diagram, query, settings):
    scm, query = random_scm(diagram, 7), ca.Query.parse(query)
    data = read_data(scm.diagram, *joint_table(scm), [(setting, *joint_table(scm, setting)) for setting in settings])
    program, found = Program(scm.diagram, data, query), min_max(scm.diagram, data, query, random_state=0)
    assert not program.doubts and np.ptp(program.ends) > 0.05
    assert found.fitted.all() and found.history[-1, 0] == pytest.approx(program.ends, abs=0.01)


def test_the_neural_method_is_labelled_inner():
    table = random_scm("X -> Y; X <-> Y", 0).sample(1000, 0)
    table["Y"] *= 1000
    outer, inner = (
        ca.bounds("X -> Y; X <-> Y", EFFECT, table, method=m, level=None, random_state=0) for m in ("auto", "neural")
    )
    assert outer.low <= inner.low < outer.low + 10 and outer.high - 10 < inner.high <= outer.high
    assert inner.inner == (inner.low, inner.high) and not inner.sharp
    assert "inner bounds" in repr(inner) and "stop short" in inner.caveats[-1]


@pytest.mark.parametrize(
    ("diagram", "identifiable"), [("W -> Z -> X -> Y; W <-> X; W <-> Y", True), ("X -> Z -> Y; X <-> Z", False)]
)
def test_neural_identification(diagram, identifiable):
    scm = random_scm(diagram, 2)
    verdict = ca.neural_identify(diagram, TREATED, scm.sample(10_000, 0), runs=2, random_state=0)
    assert verdict.identifiable == bool(verdict) == identifiable and verdict.gaps.shape == (2,)
    assert verdict.value == pytest.approx(scm.evaluate(TREATED) if identifiable else np.nan, abs=0.03, nan_ok=True)
    assert len(verdict.plot(matplotlib.figure.Figure().subplots()).lines) == 3


def test_no_verdict_on_data_that_no_model_fits():
    with pytest.raises(ca.Contradiction):
        ca.neural_identify(
            "Z -> X -> Y; X <-> Y",
            "P(Y=1 | do(X=0))",
            {"Z": [0, 1], "X": [0, 0], "Y": [0, 1]},
            weights=[500, 500],
            runs=2,
        )


def test_a_query_that_reads_no_mechanism_is_identifiable():
    assert ca.neural_identify("X -> Y", "P(X=1 | do(X=1))", {"X": [0, 1], "Y": [0, 1]}).value == 1


def test_refusals():
    diagram = "W -> X -> Y; W -> Y; X <-> Y"
    table = random_scm(diagram, 0, levels={"W": 500}).sample(5000, 0)
    with pytest.raises(TooLarge, match="the limit is"):
        ca.neural_identify(diagram, TREATED, table)
    with pytest.raises(ValueError, match="2 or more runs"):
        ca.neural_identify(diagram, TREATED, table, runs=1)
    with pytest.raises(ValueError, match="never occurs"):
        ca.neural_identify("X -> Y", "P(Y[X=0]=0 | X=1, Y=0)", {"X": [0, 0, 1], "Y": [0, 1, 1]})
