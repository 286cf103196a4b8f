"""Slow and obvious references for the graph layer. They share no algorithm with it."""

from itertools import combinations, product
from math import prod

import networkx as nx
import numpy as np
import pandas as pd

from causal_abstractions.graph.diagram import Diagram
from causal_abstractions.graph.query import Query, Variable


def random_diagram(rng, size, directed=0.45, bidirected=0.25):
    """Nodes are declared in a shuffled order, so that nothing can rest on their names."""
    names = [f"V{index}" for index in rng.permutation(size)]
    pairs = list(combinations(names, 2))
    return Diagram(
        nodes=sorted(names),
        directed=[pair for pair in pairs if rng.random() < directed],
        bidirected=[pair for pair in pairs if rng.random() < bidirected],
    )


def split(rng, nodes, *counts):
    """Disjoint random lists of nodes."""
    shuffled = iter(rng.permutation(nodes).tolist())
    return [[node for _, node in zip(range(count), shuffled, strict=False)] for count in counts]


def d_separated(diagram, first, second, given, no_incoming=(), no_outgoing=()):
    """networkx's d-separation, with a node of its own for each hidden cause."""
    graph = nx.DiGraph([edge for edge in diagram.directed if edge[0] not in no_outgoing])
    graph.add_nodes_from(diagram.nodes)
    graph.add_edges_from((edge, node) for edge in diagram.bidirected for node in edge)
    graph.remove_edges_from(list(graph.in_edges(list(no_incoming))))
    return nx.is_d_separator(graph, set(first), set(second), set(given))


def shpitser_verdict(diagram, y, x, z):
    """The verdict of IDC and ID, line by line as Shpitser and Pearl (2008) give them."""
    for node in z:
        if d_separated(diagram, y, [node], x | z - {node}, no_incoming=x, no_outgoing=[node]):
            return shpitser_verdict(diagram, y, x | {node}, z - {node})

    def ancestors(targets, nodes):
        graph = nx.DiGraph([edge for edge in diagram.directed if set(edge) <= nodes])
        return targets.union(*(nx.ancestors(graph, node) for node in targets if node in graph))

    def components(nodes):
        graph = nx.Graph([edge for edge in diagram.bidirected if set(edge) <= nodes])
        graph.add_nodes_from(nodes)
        return list(nx.connected_components(graph))

    def verdict(y, x, v):
        if not x:
            return True
        if (relevant := ancestors(y, v)) != v:
            return verdict(y, x & relevant, relevant)
        if idle := v - x - ancestors(y, v - x):
            return verdict(y, x | idle, v)
        if len(parts := components(v - x)) > 1:
            return all(verdict(part, v - part, v) for part in parts)
        outer = next(component for component in components(v) if parts[0] <= component)
        return outer != v and (outer == parts[0] or verdict(y, x & outer, outer))

    return verdict(y | z, x, set(diagram.nodes))


class Network:
    """Random positive probability tables, with a binary hidden cause for each bidirected edge."""

    def __init__(self, rng, diagram):
        self.nodes = diagram.nodes
        self.sizes = {node: int(rng.choice([2, 2, 3])) for node in self.nodes} | dict.fromkeys(diagram.bidirected, 2)
        self.axes = {name: axis for axis, name in enumerate(self.sizes)}
        self.tables = {}
        for name, size in self.sizes.items():
            inputs = [tail for tail, head in diagram.directed if head == name]
            inputs += [edge for edge in diagram.bidirected if name in edge]
            table = rng.dirichlet(np.ones(size), [self.sizes[each] for each in inputs])
            self.tables[name] = (0.9 * table + 0.1 / size, [self.axes[each] for each in [*inputs, name]])

    def joint(self, do):
        """The truncated factorisation, with one axis for each node."""
        tables = self.tables | {name: (np.eye(self.sizes[name])[do[name]], [self.axes[name]]) for name in do}
        return np.einsum(*sum(tables.values(), ()), list(range(len(self.nodes))), optimize=("greedy", 10**7))

    def table(self, do):
        cells = product(*(range(self.sizes[node]) for node in self.nodes))
        return pd.DataFrame(cells, columns=self.nodes), self.joint(do).ravel()

    def probability(self, outcome, do, given):
        joint = self.joint(do)
        top, bottom = (tuple(fixed.get(node, slice(None)) for node in self.nodes) for fixed in (outcome | given, given))
        return joint[top].sum() / joint[bottom].sum()


class Units:
    """A structural model as a list of units, each with a mass and a row in each node's table of responses."""

    def __init__(self, diagram, responses, rows, mass):
        self.diagram, self.responses, self.rows, self.mass = diagram, responses, rows, mass

    @classmethod
    def random(cls, rng, diagram):
        """Each node has two random mechanisms, and one constant mechanism for each value, for positivity."""
        sizes = {node: int(rng.choice([2, 2, 3])) for node in diagram.nodes}
        noises = {node: size + 2 for node, size in sizes.items()} | dict.fromkeys(diagram.bidirected, 2)
        noise = dict(zip(noises, np.indices(noises.values()).reshape(len(noises), -1), strict=True))
        mass = np.prod([rng.dirichlet(np.full(size, 3))[noise[name]] for name, size in noises.items()], axis=0)
        responses, rows = {}, {}
        for node, size in sizes.items():
            own = [node, *(edge for edge in diagram.bidirected if node in edge)]
            shape, inputs = [noises[name] for name in own], [sizes[parent] for parent in diagram.parents(node)]
            table = rng.integers(size, size=shape + inputs)
            for value in range(size):
                table[value] = value
            responses[node] = table.reshape(-1, *inputs)
            rows[node] = np.ravel_multi_index([noise[name] for name in own], shape)
        return cls(diagram, responses, rows, mass)

    def solve(self, variable):
        world = dict(variable.world)
        if variable.name in world:
            value = world[variable.name]
            return self.solve(value) if isinstance(value, Variable) else np.full(len(self.mass), value)
        inputs = [self.solve(Variable(parent, variable.world)) for parent in self.diagram.parents(variable.name)]
        return self.responses[variable.name][self.rows[variable.name], *inputs]

    def chance(self, events):
        """The mass of each unit in which the events occur."""
        holds = [np.array([event.holds(value) for value in range(3)])[self.solve(event.variable)] for event in events]
        return self.mass * np.prod(holds, axis=0)

    def answer(self, query):
        total = 0
        for term in Query.parse(query).terms:
            values = self.solve(term.mean) if term.mean else 1
            total += (
                term.coefficient
                * (values * self.chance(term.events + term.given)).sum()
                / self.chance(term.given).sum()
            )
        return total

    def cells(self, do):
        """Each unit's cell in a table with three levels for each node."""
        values = [self.solve(Variable(node, tuple(do.items()))) for node in self.diagram.nodes]
        return np.ravel_multi_index(values, [3] * len(values))

    def table(self, do):
        mass = np.bincount(self.cells(do), self.mass)
        values = np.unravel_index(np.flatnonzero(mass), [3] * len(self.diagram.nodes))
        return dict(zip(self.diagram.nodes, values, strict=True)), mass[mass > 0]


def twins(rng, diagram, settings, ternary=()):
    """A model, binary but for the `ternary` nodes, and for each c-component another with the same data.

    Each c-component must be a clique, so that its joint distribution over response types is free. The data are linear
    in that distribution, and a twin moves it along a random direction in the null space.
    """
    responses, sizes = {}, {node: 2 + (node in ternary) for node in diagram.nodes}
    for node, size in sizes.items():
        inputs = [sizes[parent] for parent in diagram.parents(node)]
        responses[node] = np.array(list(product(range(size), repeat=prod(inputs)))).reshape(-1, *inputs)
    counts = {node: len(table) for node, table in responses.items()}
    rows = dict(zip(counts, np.indices(counts.values()).reshape(len(counts), -1), strict=True))
    types = [
        np.ravel_multi_index([rows[v] for v in part], [counts[v] for v in part]) for part in diagram.c_components()
    ]
    laws = [rng.dirichlet(np.full(each.max() + 1, 5)) for each in types]
    model = Units(diagram, responses, rows, np.prod([law[each] for law, each in zip(laws, types, strict=True)], axis=0))
    others = []
    for law, each in zip(laws, types, strict=True):
        rest = model.mass / law[each]
        data = np.zeros((len(settings), 3 ** len(counts), len(law)))
        for matrix, setting in zip(data, settings, strict=True):
            np.add.at(matrix, (model.cells(setting), each), rest)
        data = data[data.any(axis=2)]
        step = rng.normal(size=len(law))
        step -= np.linalg.pinv(data, rcond=1e-10) @ (data @ step)
        if np.abs(step).max() > 1e-8:
            others.append(Units(diagram, responses, rows, rest * (law + step / np.abs(step / law).max() / 2)[each]))
    return model, others


def random_clique_diagram(rng, size):
    """At most two parents for each node, and c-components that are cliques."""
    names = [f"V{index}" for index in range(size)]
    directed = [
        (tail, head) for i, head in enumerate(names) for tail in split(rng, names[:i], 2)[0] if rng.random() < 0.8
    ]
    group = dict(zip(names, rng.integers(size, size=size), strict=True))
    return Diagram(
        nodes=names, directed=directed, bidirected=[(a, b) for a, b in combinations(names, 2) if group[a] == group[b]]
    )


def random_counterfactual(rng, diagram, ops=("=", "=", "=", "=", ">=", "<")):
    """Query text with up to four variables in different worlds, some nested, and evidence half of the time."""

    def variable(name, depth):
        earlier = diagram.nodes[: diagram.nodes.index(name)]
        settings = [
            f"{node}={variable(node, depth + 1) if depth < 2 and rng.random() < 0.3 else rng.integers(2)}"
            for node in split(rng, earlier, rng.integers(3))[0]
        ]
        return f"{name}[{', '.join(settings)}]"

    def event(name):
        op = rng.choice(ops)
        return f"{variable(name, 0)} {op} {rng.integers(2) if op == '=' else 1}"

    outcome = str(rng.choice(diagram.nodes[1:]))
    given = (
        " | " + ", ".join(map(event, rng.choice(diagram.nodes, rng.integers(1, 3)).tolist()))
        if rng.random() < 0.5
        else ""
    )
    if rng.random() < 0.3:
        return f"E[{variable(outcome, 0)}{given}]"
    return f"P({', '.join(map(event, [outcome, *rng.choice(diagram.nodes, rng.integers(2)).tolist()]))}{given})"
