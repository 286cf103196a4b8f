"""Bounds against published numbers, exact models and a linear program over all response types."""

import dataclasses
import itertools

import numpy as np
import pandas as pd
import pytest
import torch
from random_models import joint_table, random_diagram, random_scm
from scipy.optimize import linprog

import causal_abstractions as ca
from causal_abstractions.finite import polytope
from causal_abstractions.finite.bounds import _problems
from causal_abstractions.finite.examples import pneumonia
from causal_abstractions.finite.frequencies import read_data
from causal_abstractions.finite.program import Program
from causal_abstractions.finite.tables import TooLarge

BOW, INSTRUMENT = "X -> Y; X <-> Y", "Z -> X -> Y; X <-> Y"
EFFECT, BOTH, TREATED = "E[Y | do(X=1)] - E[Y | do(X=0)]", "P(Y[X=1]=1, Y[X=0]=0)", "P(Y=1 | do(X=1))"
CELLS = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=["Z", "X", "Y"])
VITAMIN_A = np.array([74, 11514, 0, 0, 34, 2385, 12, 9663])
QUERIES = [
    "P({Y}=1 | do({X}=1))",
    "E[{Y} | do({X}=1)] - E[{Y} | do({X}=0)]",
    "P({Y}[{X}=1]=1, {Y}[{X}=0]=0)",
    "P({Y}[{X}=0]=0 | {X}=1, {Y}=1)",
    "E[{Y}[{X}=1, {M}={M}[{X}=0]]]",
    "P({Y} in {{0, 1}}, {M}=1 | do({X}=1))",
    "E[{Y} | do({X}=1), {M}=0] - 2 * E[{Y} | do({X}=0), {M}=0]",
    "P({Y} >= 1 | do({X}=0, {M}=1))",
]


def ends(result):
    return result.low, result.high


def population(scm, do=None):
    table, weights = joint_table(scm, do)
    return {name: pd.Categorical(table[name], scm.domains[name]) for name in table}, weights


def exact_bounds(scm, query, settings=(), diagram=None, **options):
    table, weights = population(scm)
    experiments = [(setting, *population(scm, setting)) for setting in settings]
    return ca.bounds(diagram or scm.diagram, query, table, weights=weights, experiments=experiments, **options)


def rows(counts):
    return CELLS.loc[CELLS.index.repeat(counts)]


def test_vitamin_a():
    result = ca.bounds(INSTRUMENT, EFFECT, rows(VITAMIN_A), random_state=0)
    assert ends(result) == pytest.approx((-0.194623, 0.005394), abs=1e-6)
    assert result.sharp and not result.caveats
    assert result.low - 0.02 < result.interval[0] < result.low and result.high < result.interval[1] < result.high + 0.02


@pytest.mark.parametrize(
    ("query", "experiment", "published"),
    [(BOTH, False, (0, 0.487)), (BOTH, True, (0.002, 0.016)), ("P(Y[X=0]=0 | X=1, Y=1)", True, (1, 1))],
)
def test_tian_and_pearl(query, experiment, published):
    observed = {"X": np.repeat([1, 1, 0, 0], [2, 998, 28, 972]), "Y": np.repeat([1, 0, 1, 0], [2, 998, 28, 972])}
    arms = [({"X": x}, {"Y": np.repeat([1, 0], [dead, 1000 - dead])}) for x, dead in [(1, 16), (0, 14)]]
    result = ca.bounds(BOW, query, observed, experiments=arms if experiment else (), level=None)
    assert ends(result) == pytest.approx(published, abs=1e-7) and result.sharp


def test_the_empty_cell_of_pneumonia():
    table, weights = population(pneumonia().scm)
    diagram = "finding -> S -> X -> Y; finding -> Y; S -> Y; finding <-> X; S <-> X"
    result = ca.bounds(diagram, "P(Y=1 | do(X=0), finding=1)", table, weights=weights)
    assert ends(result) == pytest.approx((0.17, 0.32))
    assert "S=0" in result.caveats[0] and "X=0" in result.caveats[0]


@pytest.mark.parametrize("seed", range(64))
def test_bounds_contain_the_truth(seed):
    rng = np.random.default_rng(seed)
    diagram = random_diagram(int(rng.integers(3, 5)), seed, directed=0.7, bidirected=rng.choice([0.15, 0.4, 0.8]))
    scm = random_scm(diagram, seed, levels={str(rng.choice(diagram.nodes)): 3}, positive=seed % 3 > 0)
    names = dict(zip("XMY", diagram.sort(rng.choice(diagram.nodes, 3, replace=False).tolist()), strict=True))
    query = QUERIES[seed % len(QUERIES)].format(**names)
    settings = [{names["M"]: 1}] if seed % 5 == 0 else []
    if "|" in query and not all(scm.evaluate(evidence) for evidence in evidence_of(query)):
        query = QUERIES[2].format(**names)
    result = exact_bounds(scm, query, settings, diagram)
    assert result.low - 1e-7 <= scm.evaluate(query) <= result.high + 1e-7
    assert result.interval is None and not any("contradict" in caveat for caveat in result.caveats)


def evidence_of(query):
    terms = [term for term in ca.Query.parse(query).terms if term.given]
    return [ca.Query((dataclasses.replace(term, events=term.given, mean=None, given=()),)) for term in terms]


def response_type_bounds(scm, payoff, settings=()):
    """Balke and Pearl's program for Z -> X -> Y, X <-> Y, with one unknown for each pair of functions."""
    z, x, y = (scm.domains[name] for name in "ZXY")
    types = list(itertools.product(itertools.product(x, repeat=len(z)), itertools.product(y, repeat=len(x))))
    cells = list(itertools.product(z, x, y))
    matrix = [[takes[i] == j and gets[j] == k for takes, gets in types] for i, j, k in cells]
    sides = [scm.evaluate(f"P(X={j}, Y={k} | Z={i})") for i, j, k in cells]
    for j, k in itertools.product(settings, y):
        matrix.append([gets[j] == k for _, gets in types])
        sides.append(scm.evaluate(f"P(Y={k} | do(X={j}))"))
    costs = np.array([payoff(*each) for each in types], dtype=float)
    return linprog(costs, A_eq=matrix, b_eq=sides).fun, -linprog(-costs, A_eq=matrix, b_eq=sides).fun


@pytest.mark.parametrize("levels", [{}, {"Z": 4}, {"X": 3}, {"Y": 3}, {"Z": 3, "X": 3, "Y": 3}])
@pytest.mark.parametrize("seed", range(2))
def test_sharp_bounds_equal_those_over_all_response_types(levels, seed):
    scm = random_scm(INSTRUMENT, seed, levels=levels)
    for query, payoff, settings in [
        (EFFECT, lambda takes, gets: gets[1] - gets[0], []),
        (BOTH, lambda takes, gets: gets[1] == 1 and gets[0] == 0, [1]),
        ("P(X[Z=0]=0, X[Z=1]=1)", lambda takes, gets: takes[:2] == (0, 1), []),
    ]:
        result = exact_bounds(scm, query, [{"X": value} for value in settings])
        assert result.sharp and ends(result) == pytest.approx(response_type_bounds(scm, payoff, settings), abs=1e-6)


def test_evidence_that_the_data_do_not_fix():
    """P(Y_1 = 1 | Y_0 = 0) in the bow: the extreme models give the unseen response one value for all who matter."""
    table = {"X": [0, 0, 1, 1], "Y": [0, 1, 0, 1]}
    arms = [({"X": 1}, {"Y": [0, 1]}, [0.35, 0.65])]
    result = ca.bounds(BOW, "P(Y[X=1]=1 | Y[X=0]=0)", table, weights=[0.4, 0.1, 0.1, 0.4], experiments=arms)
    # Of the untreated, 0.25 have Y_1 = 1, and between 0.15 and 0.25 of these have Y_0 = 0.
    assert result.sharp and ends(result) == pytest.approx((0.15 / 0.5, 0.65 / 0.8))


@pytest.mark.parametrize(
    "diagram",
    ["Z -> X -> Y; Z -> Y", "X -> M -> Y; X <-> Y", "W -> Z -> X -> Y; W <-> X; W <-> Y", "X <-> M <-> Y; X -> Y"],
)
def test_an_identifiable_query_is_its_plug_in_value(diagram):
    table = random_scm(diagram, 1).sample(3000, random_state=0)
    result = ca.bounds(diagram, EFFECT, table, random_state=0)
    assert result.low == result.high == pytest.approx(ca.identify(diagram, EFFECT).evaluate(table), abs=1e-12)
    assert result.sharp and result.inner == ends(result) and result.interval[0] < result.low < result.interval[1]


def test_a_component_that_is_no_clique_is_not_called_sharp():
    scm = random_scm("Z -> X -> Y; Z <-> X; X <-> Y", 0)
    result = exact_bounds(scm, EFFECT)
    assert not result.sharp and "bidirected" in result.caveats[0]
    # Z is still independent of the responses of Y, so the instrument's bounds hold.
    assert ends(result) == pytest.approx(ends(exact_bounds(scm, EFFECT, diagram=INSTRUMENT)))


def test_a_relaxation_is_valid_and_not_called_sharp(monkeypatch):
    scm = random_scm(INSTRUMENT, 0, levels=4)
    sharp = exact_bounds(scm, EFFECT)
    monkeypatch.setattr(polytope, "MAX_LINKED", 1000)
    relaxed = exact_bounds(scm, EFFECT)
    assert sharp.sharp and not relaxed.sharp
    assert -3 < relaxed.low <= sharp.low + 1e-9 and sharp.high - 1e-9 <= relaxed.high < 3


def test_many_strata_stay_sharp():
    scm = random_scm("W -> X -> Y; W -> Y; X <-> Y", 0, levels={"W": 200})
    result, seen = exact_bounds(scm, TREATED), scm.evaluate("P(X=1, Y=1)")
    assert result.sharp and ends(result) == pytest.approx((seen, seen + scm.evaluate("P(X=0)")))


def test_a_continuous_outcome_gets_the_worst_case_bounds():
    rng = np.random.default_rng(0)
    x, y = rng.random(5000) < 0.7, 1e6 * rng.gamma(2, size=5000)
    result = ca.bounds(BOW, "E[Y | do(X=1)]", {"X": x, "Y": y}, level=None)
    assert ends(result) == pytest.approx([np.where(x, y, end).mean() for end in (y.min(), y.max())])
    assert any("stay between" in caveat for caveat in result.caveats)
    result = ca.bounds(BOW, "P(Y > 2e6 | do(X=1))", {"X": x, "Y": y}, level=None)
    assert ends(result) == pytest.approx([np.where(x, y > 2e6, end).mean() for end in (0, 1)])


def test_a_treatment_with_many_levels_gets_the_worst_case_bounds():
    rng = np.random.default_rng(0)
    x, y = rng.integers(300, size=5000).clip(100), rng.integers(2, size=5000)
    result = ca.bounds(BOW, "P(Y=1 | do(X=100))", {"X": x, "Y": y}, level=None)
    assert ends(result) == pytest.approx([np.where(x == 100, y, end).mean() for end in (0, 1)])


@pytest.mark.parametrize("seed", range(16))
def test_every_smaller_problem_is_valid(seed):
    diagram = random_diagram(4, seed, directed=0.7, bidirected=0.3)
    scm = random_scm(diagram, seed, levels={"V1": 4, "V2": 3, "V3": 4}, positive=False)
    query = ca.Query.parse(
        [*QUERIES[:3], "E[{Y}[{X}=1, {M}={M}[{X}=0]]]", "E[{M}[{X}=0]] + P({Y}[{M}=1] > 1)"][seed % 5].format(
            X="V1", M="V2", Y="V3"
        )
    )
    _, *smaller = _problems(diagram, read_data(diagram, *population(scm)), query)
    for problem in smaller[-2:]:
        low, high = Program(*problem, query).ends
        assert low - 1e-7 <= scm.evaluate(query) <= high + 1e-7
    assert smaller


def test_a_program_that_cannot_be_made_small_is_refused():
    table = {"X": np.arange(3000) % 2, "M": np.arange(3000), "Y": np.arange(3000) % 3}
    with pytest.raises(TooLarge, match=r"at least [\d,]+ .* the limit is [\d,]+"):
        ca.bounds("X -> M -> Y; X -> Y; M <-> Y", "E[Y[X=1, M=M[X=0]]]", table)


def test_contradictions_are_reported():
    with pytest.raises(ca.Contradiction, match="in the nearest model"):
        ca.bounds(INSTRUMENT, EFFECT, rows([700, 100, 100, 100, 100, 700, 100, 100]))
    with pytest.raises(ca.Contradiction):
        ca.bounds("X -> Y", TREATED, rows([200] * 8), experiments=[({"X": 1}, {"Y": [1] * 90 + [0] * 10})])
    result = ca.bounds("Z -> Y; X -> Y; X <-> Y", TREATED, rows(VITAMIN_A), level=None)
    assert not result.sharp and "contradict" in result.caveats[0]


@pytest.mark.parametrize("seed", range(8))
def test_sampling_noise_is_no_contradiction(seed):
    diagram = "A -> X; B -> X -> Y; B -> Y; X <-> Y"
    scm = random_scm(diagram, seed, positive=seed % 2)
    experiments = [({"A": 1}, scm.do({"A": 1}).sample(3000, seed + 100))]
    table = scm.sample(3000, seed)
    table = {name: pd.Categorical(table[name], [0, 1]) for name in table}
    result = ca.bounds(diagram, TREATED, table, experiments=experiments, level=None)
    assert not any("contradict" in caveat for caveat in result.caveats)
    assert ends(result) == pytest.approx(ends(exact_bounds(scm, TREATED, [{"A": 1}])), abs=0.1)


def test_noise_past_an_inequality_does_not_shrink_the_range_to_a_point():
    scm = random_scm(INSTRUMENT, 0, levels={"Z": 30})
    result = ca.bounds(INSTRUMENT, EFFECT, scm.sample(300, 0), level=None)
    truth = exact_bounds(scm, EFFECT)
    assert not result.sharp and result.low <= truth.low < truth.high <= result.high


def test_the_interval_of_the_bow_has_the_binomial_width():
    result = ca.bounds(BOW, TREATED, rows([500] * 8), random_state=0)
    margins = np.abs(np.subtract(result.interval, ends(result)))
    assert margins == pytest.approx(1.96 * (0.25 * 0.75 / 4000) ** 0.5, rel=0.3)


def test_one_treated_row_gives_a_wide_interval():
    result = ca.bounds("X -> Y", TREATED, {"X": [0] * 99 + [1], "Y": [0, 1] * 50}, random_state=0)
    assert result.low == 1 and result.interval[0] < 0.1 and "(X=1)" in result.caveats[0]


def test_the_coding_of_the_data_does_not_matter():
    table = rows([30, 10, 5, 5, 8, 7, 10, 25])
    expected = ca.bounds(INSTRUMENT, TREATED, table, level=None)
    text = {
        "Z": table.Z.astype(bool),
        "X": table.X.map({0: ("a", 0), 1: ("b", 1)}),
        "Y": table.Y.map(["no", "yes"].__getitem__),
    }
    for query, variant, weights in [
        (TREATED, table.astype(float).iloc[::-1].assign(unused=np.nan), None),
        (TREATED, table.astype("category"), None),
        (TREATED, CELLS.astype("Int64"), [30, 10, 5, 5, 8, 7, 10, 25]),
        ("P(Y='yes' | do(X=('b', 1)))", text, None),
    ]:
        assert ends(ca.bounds(INSTRUMENT, query, variant, weights=weights, level=None)) == pytest.approx(ends(expected))


@pytest.mark.parametrize(
    ("query", "value"), [("P(X=1 | do(X=1))", 1), ("P(Y[X=1]=1, X=1, Y=0)", 0), (f"{TREATED} - {TREATED}", 0)]
)
def test_queries_that_need_no_data(query, value):
    result = ca.bounds(BOW, query, rows([5] * 8), random_state=0)
    assert ends(result) == result.interval == result.inner == (value, value)


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("P(Y=1 | do(X=2))", {}, "levels are 0, 1"),
        ("P(Y=1 | do(x=1))", {}, "Did you mean 'X'"),
        ("P(Y | do(X=1))", {}, "'Y' has none"),
        ("P(Y[X=0]=1 | Z=0, X=1)", {}, "never occurs"),
        (TREATED, {"method": "lp"}, "'auto' or 'neural'"),
        (TREATED, {"level": 95}, "between 0 and 1"),
        (TREATED, {"weights": [1, 2]}, "weights"),
        (TREATED, {"weights": -VITAMIN_A}, "weights"),
        (TREATED, {"weights": [VITAMIN_A] * 2}, "one weight for each row"),
        (TREATED, {"experiments": [({"X": 1}, CELLS)]}, "other values"),
        (TREATED, {"experiments": [({"X": 1}, CELLS[["Y"]])]}, "no column 'Z'"),
        (TREATED, {"table": CELLS.rename(columns={"Y": "y "})}, "Did you mean 'y '"),
        (TREATED, {"table": CELLS.assign(Y=[np.nan, 1] * 4)}, "4 missing"),
        ("E[Y | do(X=1)]", {"table": CELLS.assign(Y=["a", "b"] * 4)}, "no mean"),
    ],
)
def test_bad_input(query, options, message):
    with pytest.raises(ValueError, match=message):
        ca.bounds(INSTRUMENT, query, **{"table": CELLS, "weights": VITAMIN_A, **options})


def test_a_formula_does_not_hide_impossible_evidence():
    with pytest.raises(ValueError, match="never occurs"):
        ca.bounds("Z -> X -> Y; Z -> Y", "E[Y[X=0] | X=1, Z=0]", CELLS, weights=VITAMIN_A)


def test_a_seed_fixes_the_result_and_nothing_else_changes():
    table = rows([30, 10, 5, 5, 8, 7, 10, 25])
    before, states = table.copy(), (torch.get_rng_state(), np.random.get_state()[1].copy())
    one, other = (ca.bounds("X -> Y", BOTH, table, random_state=3) for _ in range(2))
    assert one == other and one.inner == other.inner
    assert table.equals(before) and torch.equal(states[0], torch.get_rng_state())
    assert (states[1] == np.random.get_state()[1]).all()


def test_names_stay_text():
    table = {"<b>": [0, 1, 1], "$Y$": [0, 0, 1]}
    result = ca.bounds('"<b>" -> "$Y$"; "<b>" <-> "$Y$"', 'P("$Y$"=1 | do("<b>"=1))', table, level=None)
    assert '"<b>"' not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
    assert "sharp bounds" in repr(result) and "[0.3333, 0.6667]" in repr(result)
    assert result.to_frame().iloc[0][["low", "high"]].tolist() == [result.low, result.high]
