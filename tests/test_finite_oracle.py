"""Random finite models as the truth for identification and for the RNCM."""

import itertools
from collections import Counter

import numpy as np
import pytest
from random_models import joint_table, random_diagram, random_scm

import causal_abstractions as ca
from causal_abstractions.finite.orbits import orbits
from causal_abstractions.finite.sweeps import make_invariant

QUERIES = {
    1: ["P({y}=1, {w}=0 | {x}=1)", "E[{y} | {x} >= 1, {z}=0]"],
    2: [
        "P({y}=1 | do({x}=1))",
        "E[{y} | do({x}=1, {w}=0)] - E[{y} | do({x}=0, {w}=0)]",
        "P({y}=1 | do({x}=0), {z}=1)",
        "P({y} != 0, {z}=0 | do({x}=1), {w}=1)",
    ],
    3: [
        "E[{y}[{x}=0] | {x}=1]",
        "P({y}[{x}=0]=1 | {x}=1, {z}=0)",
        "E[{y}[{x}=1, {w}={w}[{x}=0]]]",
        "P({y}[{x}=1]=1, {w}[{x}=0]=0)",
        "P({y}[{w}=1]=1, {w}[{x}=0]=0, {x}=1)",
        "P({y}[{x}=0]=0 | {x}=1, {y}=1)",
    ],
}


def random_queries(nodes, rng):
    """Each form of query, with a cause x, a mediator w and an outcome y in causal order, and z anywhere."""
    for layer, forms in QUERIES.items():
        for form in forms:
            z, *path = rng.choice(len(nodes), 4, replace=False)
            yield (
                layer,
                form.format(z=nodes[z], **{name: nodes[i] for name, i in zip("xwy", sorted(path), strict=True)}),
            )


def identified(diagram, rng, experiments=()):
    for layer, query in random_queries(diagram.nodes, rng):
        try:
            yield layer, query, ca.identify(diagram, query, experiments)
        except ca.NotIdentifiable:
            assert layer > 1


@pytest.mark.parametrize("with_experiment", [False, True])
def test_estimands_equal_the_truth_on_all_layers(with_experiment):
    checked = Counter()
    for seed in range(30):
        rng = np.random.default_rng(seed)
        diagram = random_diagram(5, rng, bidirected=0.2)
        scm = random_scm(diagram, rng, levels={"V2": 3, "V4": 3})
        settings = [{"V1": value} for value in (0, 1)] if with_experiment else []
        runs = [(setting, *joint_table(scm, setting)) for setting in settings]
        table, weights = joint_table(scm)
        for layer, query, estimand in identified(diagram, rng, settings):
            checked[layer] += 1
            value = estimand.evaluate(table, weights=weights, experiments=runs)
            assert value == pytest.approx(scm.evaluate(query), abs=1e-9), (diagram, query)
    assert min(checked[layer] for layer in QUERIES) >= 50


def test_estimands_from_the_cluster_diagram_hold_at_the_low_level():
    """One variable is dropped, and two form a cluster that may have an edge inside it."""
    checked = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        scm = random_scm(random_diagram(6, rng, directed=0.4, bidirected=0.08), rng)
        z, a, b, w, y = sorted(rng.choice(list(scm.domains), 5, replace=False).tolist())
        tau = ca.Clustering({"Z": z, "X": [a, b], "W": w, "Y": y})
        table, weights = joint_table(scm)
        for query in "P(Y=1 | do(X=(1,0)), Z=0)", "P(Y[X=(1,1)]=1 | X=(0,1))", "E[Y[X=(1,1), W=W[X=(0,0)]]]":
            try:
                value = ca.identify(tau.diagram(scm), query).evaluate(tau(table), weights=weights)
            except ca.NotIdentifiable:
                continue
            checked += 1
            assert value == pytest.approx(scm.evaluate(query, clusters=tau.clusters), abs=1e-9), (scm.diagram, query)
    assert checked >= 40


@pytest.mark.parametrize("method", ["auto", "model"])
def test_the_rncm_is_near_the_truth_on_all_layers(method):
    errors = {layer: [] for layer in QUERIES}
    for seed in range(6):
        rng = np.random.default_rng(seed)
        diagram = random_diagram(4, rng, directed=0.6, bidirected=0.25)
        scm = random_scm(diagram, rng)
        model = ca.RNCM(diagram, random_state=0).fit(scm.sample(50_000, rng))
        for layer, query, _ in identified(diagram, rng):
            errors[layer].append(abs(model.estimate(query, level=None, method=method).value - scm.evaluate(query)))
    for each in errors.values():
        assert len(each) >= 10 and np.mean(each) < 0.008 and max(each) < 0.04


def test_the_rncm_with_a_canonical_form_answers_low_level_interventions():
    """A, B and C have edges among them and unequal distributions, but their children ignore their order."""
    members = ["A", "B", "C"]
    blocks = orbits(dict.fromkeys(members, [0, 1]), ca.Permute())
    for seed, rest in enumerate(["Z -> A; Z -> Y; M -> Y", "B <-> Z; Z -> Y; M -> Y", "C <-> Y; M -> Y; Z -> M"]):
        scm = random_scm(f"A -> B -> C; A -> M; B -> M; C -> M; {rest}", seed)
        scm = ca.FiniteSCM(scm.noise, scm.domains, scm.mechanisms | {"M": make_invariant(scm.mechanisms["M"], blocks)})
        model = ca.RNCM(scm.diagram, {"X": members}, {"X": ca.Canonical([ca.Permute()])}, random_state=0)
        model.fit(scm.sample(50_000, seed))
        for x in itertools.product([0, 1], repeat=3):
            query = f"P(Y=1 | do(X={x}))"
            truth = scm.evaluate(query, clusters={"X": members})
            assert model.estimate(query, level=None).value == pytest.approx(truth, abs=0.03), (rest, query)
