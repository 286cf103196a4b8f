"""Clusterings, the AIC, orbits and abstraction, against references that compare pairs of values one unit at a time."""

import itertools
import math
from fractions import Fraction

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from random_models import random_diagram, random_scm, solve, units

import causal_abstractions as ca
from causal_abstractions.finite import examples
from causal_abstractions.finite.examples import coin, uniform
from causal_abstractions.finite.orbits import orbits
from causal_abstractions.finite.partition import Partition
from causal_abstractions.finite.sweeps import all_clusterings, all_partitions, random_example
from causal_abstractions.finite.tables import TooLarge
from causal_abstractions.graph.query import show_value


def tangled(seed):
    """Runs of consecutive variables form the clusters, and dropped variables lie anywhere, even inside a run."""
    rng = np.random.default_rng(seed)
    diagram = random_diagram(6, rng, directed=0.45, bidirected=0.08)
    scm = random_scm(diagram, rng, responses=int(rng.integers(1, 3)), shared=2, positive=False, exact=True)
    kept = sorted(rng.choice(diagram.nodes, rng.integers(4, 6), replace=False).tolist())
    return scm, {"X": kept[:2], "W": kept[2:-1][::-1], "Y": kept[-1:]}


def problem(seed):
    if seed % 2:
        return tangled(seed)
    example = random_example(seed)
    return example.scm, example.clusters


def random_clustering(scm, clusters, rng):
    singles = ca.Clustering(clusters).on(scm).partitions
    return ca.Clustering.of({n: Partition(p.domains, rng.integers(3, size=len(p))) for n, p in singles.items()})


def numbered(scm, members):
    return {value: i for i, value in enumerate(itertools.product(*(scm.domains[name] for name in members)))}


def slow_aic(scm, clusters):
    """The recursive AIC as a function of the block numbers. It compares all pairs of settings of the other clusters."""
    positions, experiments = {name: numbered(scm, members) for name, members in clusters.items()}, {}
    for child, members in clusters.items():
        others = [name for name in clusters if name != child]
        for setting in itertools.product(*(positions[name] for name in others)):
            do = dict(zip((x for name in others for x in clusters[name]), itertools.chain(*setting), strict=True))
            solutions = [solve(scm, unit, do) for unit, _ in units(scm)]
            causes = [(name, positions[name][value]) for name, value in zip(others, setting, strict=True)]
            effects = [positions[child][tuple(values[x] for x in members)] for values in solutions]
            experiments.setdefault(child, []).append((causes, effects))
    pairs = [
        (child, [(n, i, j) for (n, i), (_, j) in zip(z1, z2, strict=True)], set(zip(k1, k2, strict=True)))
        for child, rows in experiments.items()
        for (z1, k1), (z2, k2) in itertools.combinations(rows, 2)
    ]
    return lambda blocks: all(
        all(blocks[child][i] == blocks[child][j] for i, j in effects)
        for child, causes, effects in pairs
        if all(blocks[name][i] == blocks[name][j] for name, i, j in causes)
    )


def block_numbers(tau):
    return {name: partition.codes.tolist() for name, partition in tau.partitions.items()}


def replay(scm, tau, witness):
    unit = dict.fromkeys(scm.noise, 0) | witness.noise
    for value in witness.values:
        yield scm.do({witness.cluster: value} | witness.others, clusters=tau.clusters).solve(unit)


def test_the_aic_equals_the_reference_and_witnesses_replay():
    verdicts = []
    for seed in range(60):
        (scm, clusters), rng = problem(seed), np.random.default_rng(seed)
        holds = slow_aic(scm, clusters)
        for tau in (random_clustering(scm, clusters, rng) for _ in range(12)):
            verdict = ca.check_aic(scm, tau)
            verdicts.append(verdict.holds)
            assert verdict.holds == bool(verdict) == holds(block_numbers(tau))
            if witness := verdict.witness:
                first, second = (tau(values) for values in replay(scm, tau, witness))
                assert first[witness.cluster] == second[witness.cluster]
                assert (first[witness.child], second[witness.child]) == witness.outcomes
                assert len(set(witness.outcomes)) == 2
    assert 0.2 < np.mean(verdicts) < 0.8


def test_the_coarsest_clustering_equals_exhaustive_search_on_200_models():
    sizes = set()
    for seed in range(200):
        (scm, clusters), rng = problem(seed), np.random.default_rng(seed)
        keep = {"Y": [[0], [1]]}
        if seed % 3 == 0:  # also keep some distinctions of a cluster that may have children
            keep["W"] = random_clustering(scm, clusters, rng).blocks("W")
        required, holds = block_numbers(ca.Clustering(clusters, keep).on(scm)), slow_aic(scm, clusters)

        def refines(fine, coarse):
            return len(set(zip(fine, coarse, strict=True))) == len(set(fine))

        choices = {
            name: [p.codes.tolist() for p in all_partitions({x: scm.domains[x] for x in members})]
            for name, members in clusters.items()
        }
        candidates = (dict(zip(choices, each, strict=True)) for each in itertools.product(*choices.values()))
        valid = [each for each in candidates if all(refines(each[n], required[n]) for n in keep) and holds(each)]
        found = block_numbers(ca.coarsest_clustering(scm, clusters, keep))
        assert found in valid
        assert all(refines(each[name], found[name]) for each in valid for name in clusters)
        sizes.add(max(found["X"]) + 1)
    assert sizes == {1, 2, 3, 4}


@pytest.mark.parametrize("seed", range(30))
def test_the_abstract_model_agrees_on_all_layers(seed):
    scm, clusters = problem(seed)
    tau = ca.coarsest_clustering(scm, clusters, "Y")
    high = ca.abstract(scm, tau)
    assert ca.check_agreement(scm, tau, high).holds
    assert high.diagram == tau.diagram(scm)
    for unit, _ in itertools.islice(units(scm), 8):
        assert high.solve(unit) == tau(solve(scm, unit, {}))
    low_values, high_values = (
        {"x": show_value(x[-1]), "other": show_value(other[0]), "w": show_value(frozenset(w))}
        for x, other, w in [
            (tau.blocks("X")[-1], tau.blocks("X")[0], tau.blocks("W")[0]),
            (high.domains["X"], high.domains["X"], high.domains["W"][:1]),
        ]
    )
    for query in "P(Y=1, W in {w})", "P(Y=1, W in {w} | do(X={x}))", "P(Y[X={x}, W=W[X={other}]]=1, Y=0, W in {w})":
        assert scm.evaluate(query.format(**low_values), clusters=clusters) == high.evaluate(query.format(**high_values))


def test_disagreements_are_on_the_lowest_layer_and_can_be_replayed():
    domains, tau = {"X": [0, 1], "Y": [0, 1]}, ca.Clustering({"X": "X", "Y": "Y"})
    noise = {"U": coin(), "N": coin()}
    low = ca.FiniteSCM(noise, domains, {"X": lambda U: U, "Y": lambda N: N})
    rivals = {1: lambda U: U, 2: lambda X, U, N: N if X == U else 0, 3: lambda X, N: X ^ N}
    for layer, mechanism in rivals.items():
        high = ca.FiniteSCM(noise, domains, {"X": lambda U: U, "Y": mechanism})
        witness = ca.check_agreement(low, tau, high).witness
        assert witness.layer == layer
        assert [model.evaluate(f"P({witness.event})") for model in (low, high)] == [witness.low, witness.high]
        assert witness.low != witness.high
        assert layer == 1 or ca.check_agreement(low, tau, high, layer=layer - 1).holds
    other_noise = ca.FiniteSCM({"D": uniform(0, 1, 2, 3)}, domains, {"X": lambda D: D // 2, "Y": lambda D: 1 - D % 2})
    assert ca.check_agreement(low, tau, other_noise).holds


def test_invariances_and_orbits_equal_the_reference():
    verdicts = []
    for seed in range(80):
        (scm, clusters), rng = problem(seed), np.random.default_rng(seed)
        members, values = clusters["X"], list(numbered(scm, clusters["X"]))
        maps = [{v: values[rng.integers(4)] if rng.random() < 0.3 else v for v in values} for _ in range(2)]
        claim = {"X": ca.Custom(lambda value, phi, maps=maps: maps[phi][value], phi=[0, 1])}
        links = [link for each in maps for link in each.items()]

        tau = ca.maximal_invariance_clusters(scm, clusters, claim)
        assert set(map(frozenset, tau.blocks("X"))) == set(map(frozenset, nx.connected_components(nx.Graph(links))))

        def unchanged(child, link, scm=scm, members=members):
            table = scm.mechanisms[child]
            for cell in np.ndindex(table.cells.shape):
                inputs = dict(zip(table.inputs, cell, strict=True))
                if len({int(table.at(inputs | dict(zip(members, end, strict=True)))) for end in link}) > 1:
                    return False
            return True

        verdict = ca.check_invariance(scm, clusters, claim)
        verdicts.append(verdict.holds)
        assert verdict.holds == all(unchanged(v, link) for v in scm.domains if v not in members for link in links)
        if witness := verdict.witness:
            assert witness.values in links and len(set(witness.outcomes)) == 2
            assert tuple(values[witness.child] for values in replay(scm, tau, witness)) == witness.outcomes
        else:
            assert ca.check_aic(scm, tau).holds
    assert 0.2 < np.mean(verdicts) < 0.8


def test_meet_and_join_are_the_greatest_and_least_bounds():
    partitions = all_partitions({"A": (0, 1), "B": ("a", "b")})
    for one, other in itertools.product(partitions, repeat=2):
        assert one.refines(other) == all(any(set(a) <= set(b) for b in other.blocks()) for a in one.blocks())
        meet, join = one.meet(other), one.join(other)
        for third in partitions:
            assert third.refines(meet) == (third.refines(one) and third.refines(other))
            assert join.refines(third) == (one.refines(third) and other.refines(third))


def test_twenty_bits_under_all_permutations():
    names = [f"X{i}" for i in range(20)]
    scm = ca.FiniteSCM(
        {f"U{x}": {0: 0.5, 1: 0.5} for x in names},
        dict.fromkeys([*names, "Y"], [0, 1]),
        {x: (f"U{x}", int) for x in names} | {"Y": (names, lambda *bits: sum(bits) > 10)},
    )
    clusters = {"X": names, "Y": "Y"}
    tau = ca.maximal_invariance_clusters(scm, clusters, {"X": [ca.Permute()]})
    assert np.bincount(tau.partitions["X"].codes).tolist() == [math.comb(20, k) for k in range(21)]
    assert ca.check_aic(scm, tau).holds
    witness = ca.check_aic(scm, ca.Clustering(clusters, {"X": (names, lambda *bits: sum(bits) // 2)})).witness
    assert sorted(map(sum, witness.values)) == [10, 11]


@pytest.mark.parametrize(
    ("domains", "invariances", "shape", "count"),
    [
        ({"A": "xyz", "B": "zyx", "C": "yxz"}, ca.Permute(), None, 10),  # multisets of three from three
        (dict.fromkeys("ABC", [0, 1]), ca.Permute(among=[0, 2]), None, 6),
        (dict.fromkeys("ABCDEF", [0, 1]), ca.Shift("wrap"), None, 14),  # necklaces
        (dict.fromkeys("ABCDEFGH", [0, 1]), ca.Shift("pad"), None, 1),
        (dict.fromkeys("ABCD", [0, 1]), ca.Window(2), None, 4),
        (dict.fromkeys("ABCD", "ab"), ca.Permute(axis=1), (2, 2), 10),  # multisets of two rows from four
        (dict.fromkeys("ABCD", [0, 1]), ca.Rotate(quarter_turns=True), (1, 2, 2), 6),
        ({"X": list(itertools.product("ab", repeat=3))}, ca.Permute(), None, 4),  # one variable that holds tuples
        ({"X": [(1, 2), (2, 1), (3, 3)]}, ca.Custom(lambda value, _: value[::-1], phi=[None]), None, 2),
        ({"A": range(300), "B": range(300)}, ca.Permute(), None, 300 * 301 // 2),
        ({"A": [0, 1]}, [], None, 2),
    ],
)
def test_orbit_counts(domains, invariances, shape, count):
    assert len(orbits(domains, invariances, shape)) == count


def test_the_papers_examples():
    for make in examples.election, examples.three_images, examples.employees, examples.votes, examples.pneumonia:
        example = make()
        assert ca.check_invariance(example.scm, example.clusters, example.invariances).holds
        assert ca.maximal_invariance_clusters(example.scm, example.clusters, example.invariances) == example.tau
    assert [len(block) for block in examples.employees().tau.blocks("X")] == [8, 8]
    votes = examples.votes()
    assert ca.abstract(votes.scm, votes.tau).evaluate("P(Y=1 | X=3) - P(Y=1 | do(X=3))") == Fraction(37, 350)


def test_every_form_of_labels_gives_the_same_tau():
    election = examples.election()
    blocks, rows = election.tau.blocks("X"), election.scm.sample(30, random_state=0).set_axis([7, 3] * 15)
    expected = pd.DataFrame({"X": (rows[["X1", "X2", "X3"]] == "A").sum(axis=1), "Y": rows.Y})
    mapping = {value: number for number, block in enumerate(blocks) for value in block}
    for labels in blocks, mapping, election.tau.partitions["X"], lambda X3, X1, X2: [X1, X2, X3].count("A"):
        tau = ca.Clustering(election.clusters, {"X": labels})
        assert tau == election.tau
        pd.testing.assert_frame_equal(tau(rows), expected)
        assert tau({name: rows[name].to_numpy() for name in rows}).X.tolist() == expected.X.tolist()
        assert tau(rows.iloc[0]) == expected.iloc[0].to_dict()


def test_a_clustering_made_for_one_model_serves_another_with_reordered_domains():
    scm = ca.FiniteSCM({"U": uniform(0, 1, 2)}, {"X": [2, 0, 1]}, {"X": lambda U: U})
    tau = ca.Clustering({"X": "X"}, {"X": lambda X: X > 0}, domains={"X": [0, 1, 2]})
    assert ca.Clustering.of(tau.partitions).on(scm).blocks("X") == [[2, 1], [0]]


def test_the_comparison_reads_a_fitted_transformer():
    votes = examples.votes()
    encoder = ca.Canonical([ca.Permute()]).fit(np.array(votes.tau.partitions["X"].values()))
    assert ca.compare_encoder(encoder, votes.tau, "X").matches
    constant = ca.compare_encoder(np.zeros_like, votes.tau, "X")
    assert len(constant.learned) == 1 and constant.merged and not constant.split and not constant.separated


HEART = examples.cholesterol()
WIDE = [f"X{i}" for i in range(30)]


def wide_model():
    return ca.FiniteSCM({"U": coin()}, dict.fromkeys(WIDE, [0, 1]), dict.fromkeys(WIDE, lambda U: U))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ca.Clustering({"P": ["D", "HDL"], "Q": ["HDL"]}), "HDL is in P and in Q"),
        (lambda: ca.Clustering({"P": []}), "cluster P is empty"),
        (lambda: ca.Clustering({"P": ["hdl"]}).on(HEART.scm), "cluster P .* Did you mean 'HDL'"),
        (lambda: ca.Clustering({"P": "D"}, {"p": int}), "Did you mean 'P'"),
        (lambda: ca.Clustering({"P": "D"}, {"P": lambda Y: Y}), "label of P .* no input 'Y'"),
        (lambda: ca.Clustering({"P": "D"}, {"P": [[0], [0, 1]]}), "value 0 of P is in two blocks"),
        (lambda: ca.Clustering({"P": "D"}, {"P": [[0]]}).on(HEART.scm), "value 1 of P is in no block"),
        (lambda: ca.Clustering({"P": "D"}, {"P": [0, 1]}), "blocks of P must be lists"),
        (lambda: ca.Clustering({"P": "D"}).blocks("P"), r"Call \.on\(scm\)"),
        (lambda: ca.Clustering({"P": {"HDL", "LDL"}}), "ordered members"),
        (lambda: ca.check_aic(HEART.scm, HEART.clusters), "tau must be a Clustering"),
        (lambda: ca.coarsest_clustering(HEART.scm, HEART.tau, "Y"), "tau.clusters"),
        (lambda: ca.abstract(HEART.scm, ca.Clustering({"UD": "D"})), "cluster UD has the name of a noise"),
        (lambda: HEART.tau({"D": 0}), "no column 'HDL'"),
        (lambda: HEART.tau.refines(ca.Clustering({"P": "D"})), "different clusters"),
        (lambda: ca.check_aic(HEART.scm, ca.Clustering({"P": ["D", "Y"], "Q": "HDL"})), "not admissible.* P -> Q -> P"),
        (lambda: ca.abstract(HEART.scm, HEART.tau), r"TC=\(0, 1\) and TC=\(1, 0\)"),
        (lambda: ca.coarsest_clustering(HEART.scm, HEART.clusters, ["y"]), "Did you mean 'Y'"),
        (lambda: ca.check_invariance(HEART.scm, HEART.clusters, {"tc": ca.Permute()}), "Did you mean 'TC'"),
        (lambda: ca.check_invariance(HEART.scm, HEART.clusters, [ca.Permute()]), "which cluster"),
        (lambda: ca.check_invariance(HEART.scm, HEART.clusters, {"TC": ca.Blur()}), "cluster TC .* no finite list"),
        (
            lambda: ca.maximal_invariance_clusters(
                HEART.scm, HEART.clusters, {"TC": ca.Custom(lambda value, _: (sum(value), 0), phi=[None])}
            ),
            r"cluster TC .* maps \(1, 1\) to \(2, 0\), which is outside the domain",
        ),
        (lambda: orbits({"A": [0, 1], "B": [0, 1, 2]}, ca.Permute()), "domains differ"),
        (lambda: orbits({"X": [(0, 1)]}, ca.Permute()), r"maps \(0, 1\) to \(1, 0\), which is outside"),
        (lambda: orbits({"A": [0, 1]}, ca.Flip(), (1, 2, 2)), "do not fill the shape"),
        (lambda: ca.check_agreement(HEART.scm, HEART.tau, HEART.scm), "high-level variables are"),
        (lambda: ca.compare_encoder(lambda rows: rows[:1], HEART.tau, "TC"), "one code for each of 4 rows"),
        (lambda: ca.compare_encoder(lambda rows: rows * np.nan, HEART.tau, "TC"), "missing or infinite"),
    ],
)
def test_bad_input_names_the_culprit(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda scm: ca.check_aic(scm, ca.Clustering({"X": WIDE})),
        lambda scm: ca.maximal_invariance_clusters(scm, {"X": WIDE}, {"X": ca.Permute()}),
        lambda scm: ca.check_agreement(scm, ca.Clustering({name: name for name in WIDE}), scm),
        lambda scm: next(all_clusterings(scm, {"X": WIDE[:4]})),
    ],
)
def test_sizes_past_the_limit_are_refused(call):
    with pytest.raises(TooLarge, match="limit"):
        call(wide_model())
