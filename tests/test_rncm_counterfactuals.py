"""Counterfactual estimates and samples, against exact enumeration and closed forms."""

import numpy as np
import pandas as pd
import pytest
from random_models import random_scm
from scipy import stats

import causal_abstractions as ca

METHODS = ["auto", "model"]
ETT = "E[Y[X=1] | X=1] - E[Y[X=0] | X=1]"
NDE = "E[Y[X=1, M=M[X=0]]] - E[Y[X=0]]"
NIE = "E[Y[X=0, M=M[X=1]]] - E[Y[X=0]]"
BACKDOOR, FRONT_DOOR, BOW = "Z -> X -> Y; Z -> Y", "X -> M -> Y; X <-> Y", "X -> Y; X <-> Y"
MEDIATION = "X -> M -> Y; X -> Y"
CONFOUNDED_COVARIATE = "W -> X -> Y; W -> Y; Z -> Y; Z <-> Y"


def fit_exact(diagram, experiments=(), levels=2, n=100_000):
    """A random model in which the treated differ from the rest, and an RNCM fitted to its samples."""
    candidates = [random_scm(diagram, seed, levels=levels) for seed in range(30)]
    scm = max(candidates, key=lambda each: abs(each.evaluate("E[Y[X=0] | X=1] - E[Y | do(X=0)]")))
    trials = [(setting, scm.do(setting).sample(n, random_state=1)) for setting in experiments]
    return scm, ca.RNCM(diagram, random_state=0).fit(scm.sample(n, random_state=0), experiments=trials)


@pytest.mark.parametrize(
    ("diagram", "queries"),
    [
        (BACKDOOR, [ETT, "P(Y[X=1]=1 | X=0, Z=1)"]),
        ("X -> Y; Z -> Y; X <-> Z", [ETT]),
        (FRONT_DOOR, [ETT, "P(Y[X=0]=1, X=1)"]),
        (MEDIATION, [NDE, NIE]),
        (MEDIATION + "; Z -> X; Z -> M; Z -> Y", [ETT, NDE, NIE, "E[Y[X=1, M=M[X=0]] | X=1]"]),
        (MEDIATION + "; Z -> X; Z -> Y; Z <-> Y", [ETT, NDE, NIE]),
    ],
)
@pytest.mark.parametrize("levels", [2, 3])
def test_discrete_estimates_equal_enumeration(diagram, queries, levels):
    scm, model = fit_exact(diagram, levels=levels)
    for query in queries:
        for method in METHODS:
            result = model.estimate(query, method=method, level=0.999)
            assert result.value == pytest.approx(scm.evaluate(query), abs=0.025), (query, method)
            assert result.low <= scm.evaluate(query) <= result.high, (query, method)


@pytest.mark.parametrize("diagram", [BACKDOOR, FRONT_DOOR, "X -> Y; Z -> Y; X <-> Z"])
def test_discrete_samples_follow_the_counterfactual_and_not_the_intervention(diagram):
    scm, model = fit_exact(diagram, levels=3)
    drawn = model.sample(40_000, "Y", do={"X": 0}, factual={"X": 1})["Y"]
    truth, intervened = (
        np.array([scm.evaluate(text.format(y)) for y in range(3)])
        for text in ("P(Y[X=0]={} | X=1)", "P(Y={} | do(X=0))")
    )
    error = abs(np.bincount(drawn, minlength=3) / len(drawn) - truth).max()
    assert error < 0.015 < abs(intervened - truth).max()


def test_what_did_happen_is_sampled_as_it_happened():
    _, model = fit_exact(BACKDOOR, n=2000)
    drawn = model.sample(200, do={"X": 1}, factual={"X": 1, "Y": 0, "Z": 1})
    assert {node: set(values) for node, values in drawn.items()} == {"Z": {1}, "X": {1}, "Y": {0}}
    for method in METHODS:
        assert model.estimate("P(Y[X=1]=0 | X=1, Y=0)", method=method).value == pytest.approx(1)


def mediated(n, seed):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=n)
    x = (z + rng.normal(size=n) > 0).astype(int)
    m = x + 0.5 * z + rng.normal(size=n)
    return pd.DataFrame({"Z": z, "X": x, "M": m, "Y": x + m + 0.5 * x * m + z + 0.5 * rng.normal(size=n)})


TREATED_Z = 1 / np.sqrt(np.pi)  # E[Z | Z + noise > 0]


@pytest.fixture(scope="module")
def continuous():
    return ca.RNCM(MEDIATION + "; Z -> X; Z -> M; Z -> Y", random_state=0).fit(mediated(4000, 0))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("query", "truth"),
    [
        (ETT, 2.5 + 0.25 * TREATED_Z),
        ("E[Y[X=0] | X=1]", 1.5 * TREATED_Z),
        (NDE, 1.0),
        (NIE, 1.0),
        ("E[Y[X=1]] - E[Y[X=1, M=M[X=0]]]", 1.5),
        ("E[Y[X=0] | X=1, Z=1]", 1.5),
    ],
)
def test_continuous_estimates_equal_closed_forms(continuous, query, truth, method):
    assert continuous.estimate(query, method=method, level=None).value == pytest.approx(truth, abs=0.13)


def test_continuous_samples_have_the_counterfactual_distribution(continuous):
    rng = np.random.default_rng(1)
    z = rng.normal(size=40_000)
    z = z[z + rng.normal(size=len(z)) > 0]
    truth = 1.5 * z + rng.normal(scale=np.sqrt(1.25), size=len(z))
    drawn = continuous.sample(10_000, "Y", do={"X": 0}, factual={"X": 1})["Y"]
    assert stats.ks_2samp(drawn, truth).statistic < 0.04


def test_a_continuous_treatment_through_the_front_door():
    rng = np.random.default_rng(0)
    u, noise = rng.normal(size=4000), rng.normal(size=(3, 4000))
    x = u + noise[0]
    m = 0.5 * x + noise[1]
    model = ca.RNCM(FRONT_DOOR, random_state=0).fit({"X": x, "M": m, "Y": 2 * m + 2 * u + 0.5 * noise[2]})
    # E[U | X=x] is x / 2, so E[Y[X=a] | X=x] is a + x.
    assert model.estimate("E[Y[X=-0.5] | X=1.5]").value == pytest.approx(1.0, abs=0.2)
    assert model.sample(5000, "Y", do={"X": -0.5}, factual={"X": 1.5})["Y"].mean() == pytest.approx(1.0, abs=0.2)


@pytest.mark.parametrize(
    ("diagram", "experiments", "query"),
    [
        (CONFOUNDED_COVARIATE, [{"Z": 0}, {"Z": 1}], "E[Y[X=0, Z=1] | X=1]"),
        (MEDIATION + "; X <-> M", [{"X": 0}, {"X": 1}], NDE),
        (MEDIATION + "; X <-> M", [{"X": 0}, {"X": 1}], NIE),
    ],
)
def test_experiments_identify_what_observation_does_not(diagram, experiments, query):
    with pytest.raises(ca.NotIdentifiable):
        ca.identify(ca.Diagram(diagram), query)
    scm, model = fit_exact(diagram, experiments)
    for method in METHODS:
        assert model.estimate(query, method=method).value == pytest.approx(scm.evaluate(query), abs=0.015), method


def test_an_experiment_gives_counterfactual_samples():
    scm, model = fit_exact(CONFOUNDED_COVARIATE, [{"Z": 1}])
    drawn = model.sample(40_000, "Y", do={"X": 0, "Z": 1}, factual={"X": 1})["Y"]
    assert drawn.mean() == pytest.approx(scm.evaluate("E[Y[X=0, Z=1] | X=1]"), abs=0.015)


def test_experiments_with_a_continuous_outcome():
    def run(seed, x=None):
        rng = np.random.default_rng(seed)
        u, noise = rng.normal(size=2000), rng.normal(size=(3, 2000))
        x = (u + noise[0] > 0).astype(int) if x is None else np.full(2000, x)
        m = (u + x + noise[1] > 0).astype(int)
        return {"X": x, "M": m, "Y": x * (1 + 4 * m) + 0.3 * noise[2]}

    trials = [({"X": x}, run(x, x)) for x in (0, 1)]
    model = ca.RNCM(MEDIATION + "; X <-> M", random_state=0).fit(run(2), experiments=trials)
    for method in METHODS:  # M[X=0] is a fair coin; among the untreated it is 1 only a third of the time
        assert model.estimate(NDE, method=method, level=None).value == pytest.approx(3, abs=0.15), method


def test_an_experiment_pins_the_effect_on_the_treated_in_a_binary_bow():
    """Identification ignores domains, so `estimate` refuses. With two treatments the bounds close on the answer."""
    scm, model = fit_exact(BOW, [{"X": 0}])
    limits, truth = model.bounds("E[Y[X=0] | X=1]", level=None), scm.evaluate("E[Y[X=0] | X=1]")
    assert [limits.low, limits.high] == pytest.approx([truth, truth], abs=0.015)


@pytest.mark.parametrize(
    ("diagram", "experiments", "query"),
    [
        (BOW, [], ETT),
        ("X -> Y", [], "P(Y[X=0]=0 | X=1, Y=1)"),
        ("X -> Y", [{"X": 0}, {"X": 1}], "P(Y[X=1]=1, Y[X=0]=0)"),
        (BACKDOOR, [], "P(Y[X=1]=1, Y[X=0]=0)"),
        (FRONT_DOOR, [], "P(Y[X=0]=0 | X=1, Y=1)"),
        (MEDIATION + "; M <-> Y", [], NDE),
        (MEDIATION + "; M <-> Y", [{"X": 0}, {"X": 1}], NIE),
        (MEDIATION + "; X -> Z -> M; Z -> Y", [], NDE),
    ],
)
def test_an_unidentifiable_counterfactual_gets_no_number(diagram, experiments, query):
    _, model = fit_exact(diagram, experiments, n=500)
    for method in [*METHODS, "table", "adjustment"]:
        with pytest.raises(ca.NotIdentifiable):
            model.estimate(query, method=method, level=None)


@pytest.mark.parametrize("trainer", ["likelihood", ca.WGAN(epochs=1)])
@pytest.mark.parametrize(
    ("diagram", "factual"),
    [(BOW, {"X": 1}), ("X -> Y", {"X": 1, "Y": 1}), (BACKDOOR, {"Y": 1}), (FRONT_DOOR, {"X": 1, "M": 1})],
)
def test_an_unidentifiable_counterfactual_gets_no_sample(diagram, factual, trainer):
    model = ca.RNCM(diagram, trainer=trainer, random_state=0).fit(random_scm(diagram, 0).sample(500, random_state=0))
    for nodes in "Y", None:
        with pytest.raises(ca.NotIdentifiable):
            model.sample(10, nodes, do={"X": 0}, factual=factual)


def test_a_third_treatment_hides_who_the_treated_are():
    """An experiment fixes the mean for everyone who was not given 0, and does not share it out between 1 and 2."""
    _, model = fit_exact(BOW, [{"X": 0}], levels={"X": 3}, n=500)
    with pytest.raises(ca.NotIdentifiable):
        model.estimate("E[Y[X=0] | X=1]")
    with pytest.raises(ca.NotIdentifiable):
        model.sample(10, "Y", do={"X": 0}, factual={"X": 1})


@pytest.mark.parametrize(("factual", "message"), [({"X": 1, "Z": 40.0}, "outside the data"), ({"X": 2}, "never 2")])
def test_evidence_beyond_a_column_is_refused(continuous, factual, message):
    evidence = ", ".join(f"{name}={value}" for name, value in factual.items())
    with pytest.raises(ValueError, match=message):
        continuous.estimate(f"E[Y[X=0] | {evidence}]")
    with pytest.raises(ValueError, match=message):
        continuous.sample(10, "Y", do={"X": 0}, factual=factual)


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize("trainer", ["likelihood", ca.WGAN(epochs=1)])
def test_evidence_that_never_occurs_together_is_refused(trainer, noise):
    rng = np.random.default_rng(0)
    z, x, y = rng.integers(2, size=(3, 600))
    data = {"Z": z, "X": x * z, "Y": y + noise * rng.normal(size=600)}
    model = ca.RNCM(BACKDOOR, trainer=trainer, random_state=0).fit(data)
    for method in METHODS:
        with pytest.raises(ValueError, match="support|No row has"):
            float(model.estimate("E[Y[X=0] | X=1, Z=0]", method=method))
    with pytest.raises(ValueError, match="support"):
        model.sample(10, "Y", do={"X": 0}, factual={"X": 1, "Z": 0})
