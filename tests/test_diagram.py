"""Diagram and query text, as people write it."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from graph_oracles import random_diagram

from causal_abstractions import Diagram, Query, identify
from causal_abstractions.graph.names import quote
from causal_abstractions.graph.query import FREE, Event, Term, Variable, show_value

PLAIN = Diagram(directed=[("Z", "X"), ("X", "Y"), ("Z", "Y")], bidirected=[("X", "Y")])
NAMES = ["P", "E", "do", "in", "dag", "True", "latent", "âge", "a\u0302ge", "आयु", "年龄", "x.1", "2nd", "age group"]
NAMES += ["a,b", "a;b", "a -> b", "#1", "<b>", "$x$", "it's", 'say "no"', "back\\", "a|b", "x_1^2", "50%", "{", "a\nb"]


@pytest.mark.parametrize(
    "text",
    [
        "Z->X->Y;Z->Y;X<->Y;",
        "\ufeff# a study\r\nZ -> X -> Y  // the chain\r\n\r\nY <- Z\r\nY <-> X\r\n",
        "Z -> X ->\n  Y\nZ\n  -> Y; X <-> Y",
        "Z -> {X, Y}; 'X' -> \"Y\"; X <-> Y; X -> Y",
        "Z\u00a0->\tX -> Y <- Z; U -> {X Y}; U [latent]",
        'dag {\nbb="-1,-1,1,1"\nU [latent,pos="0,1"]\nX [exposure,pos="-0.5,1"]\nY [outcome]\nZ [adjusted]\n'
        'U -> X\nU -> Y\nX -> Y [pos="1,1"]\nZ -> X\nZ -> Y\n}\n',
        "dag G{ Z -> {X -> Y} X <-> Y [beta=-.5] }",
        "dag { Z -> X; X -> M -> Y; M [unobserved]; Z -> Y; M <-> X }",
        "\n<NODES>\n Z \nX\n\n<EDGES>\nZ->X\n<NODES>\r\nY\r\n<EDGES>\nX -> Y\n Z -> Y\nY <-> X",
    ],
)
def test_spellings_of_one_diagram(text):
    assert Diagram(text) == PLAIN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files(tmp_path, encoding):
    path = tmp_path / "study.cg"
    path.write_text("<NODES>\r\nâge group\r\nY\r\n<EDGES>\r\nâge group -> Y\r\n", encoding=encoding, newline="")
    assert Diagram.read(path).directed == (("âge group", "Y"),)


@pytest.mark.parametrize(("content", "message"), [(b"# nothing", "no nodes"), (b"\xe2ge -> Y", "Save it as UTF-8")])
def test_bad_files(tmp_path, content, message):
    (tmp_path / "study.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        Diagram.read(tmp_path / "study.txt")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A -> B -> C -> A", "cycle: A -> B -> C -> A"),
        ("A -> U -> A; U [latent]", "cycle: A -> U -> A"),
        ("A -> A", "self-loop: A -> A"),
        ("A <-> A", "self-loop: A <-> A"),
        ("A -> B\nX -- Y", "(line 2, column 3)"),
        ("A -> ; B", "line 1, column 6"),
        ("A ->", "ends too early"),
        ("A, B -> C", "column 2"),
        ("A → B", "column 3"),
        ("'A -> B", "column 1"),
        ("'' -> B", "not empty"),
        ("dag { A -> B", "ends too early"),
        ("pdag { A -> B }", "must be a dag"),
        ("<NODES>\nAge\nY\n<EDGES>\nage -> Y", "Did you mean 'Age'"),
        ("<NODES>\nX\nY\n<EDGES>\nX -- Y", "line 5"),
        ("<NODES>\nX\nY\nX -> Y", "line 4"),
    ],
)
def test_bad_diagrams(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Diagram(text)


@pytest.mark.parametrize("name", NAMES)
def test_any_name_stays_text(name):
    diagram = Diagram(directed=[(name, "X"), ("X", "Y"), (name, "Y")])
    assert Diagram(str(diagram)) == diagram
    labels = [text.text for text in ElementTree.fromstring(diagram._repr_svg_()).findall("{*}text")]
    assert labels == [name.replace("\n", " "), "X", "Y"]

    word, value = quote(name), show_value(name)
    nested = Variable("Y", ((name, Variable(name, (("X", name),))),))
    assert Query.parse(f"E[Y[{word}={word}[X={value}]]]").terms[0].mean == nested
    estimand = identify(diagram, f"P(Y=1 | do({word}={value}), X=0)")
    assert estimand.evaluate({name: [name, name, "other"], "X": [0, 0, 0], "Y": [0, 1, 1]}) == 0.5
    assert identify(diagram, f"P({word} | X, {word})").query.names == (name, "X")

    latex = re.sub(r"\\[$%&#_{}]", "", estimand.latex())
    assert not set(latex) & set("$%&#_^") and "<b" not in latex and latex.count("{") == latex.count("}")


def test_text_keeps_the_order_of_nodes_and_pictures_are_valid():
    rng = np.random.default_rng(0)
    for _ in range(40):
        diagram = random_diagram(rng, rng.integers(1, 9), 0.3, 0.15)
        again = Diagram(str(diagram))
        assert again == diagram and again.nodes == diagram.nodes
        assert all(diagram.nodes.index(tail) < diagram.nodes.index(head) for tail, head in diagram.directed)
        arrowheads = ElementTree.fromstring(diagram._repr_svg_()).findall("{*}polygon")
        assert len(arrowheads) == len(diagram.directed) + 2 * len(diagram.bidirected)


@pytest.mark.parametrize(
    ("clusters", "message"),
    [
        ({"A": ["X", "Z"], "B": ["Z"]}, "in two clusters"),
        ({"A": []}, "no members"),
        ({"A": ["x"]}, "Did you mean 'X'"),
        ({"A": ["Z", "Y"], "B": "X"}, "not admissible"),
    ],
)
def test_bad_clusters(clusters, message):
    with pytest.raises(ValueError, match=message):
        PLAIN.cluster(clusters)


def test_query_terms():
    world = (("A", (1, -2.5, "a")), ("B", FREE))
    query = Query.parse("""-0.5 * P(Y >= 1e-3, S in {1, 2} | "age group" != "old", do(B, A=(1, -2.5, 'a'))) + E(Y)""")
    events = Event(Variable("Y", world), ">=", 0.001), Event(Variable("S", world), "in", frozenset({1, 2}))
    given = (Event(Variable("age group", world), "!=", "old"),)
    assert query.terms == (Term(-0.5, events, None, given), Term(1, (), Variable("Y")))
    assert query.free == ("B",) and not query.is_counterfactual
    assert query.bind({"B": np.array([1, 0])}).terms[0].given[0].variable.world[1] == ("B", (1, 0))


def test_do_reaches_nested_worlds_but_yields_to_brackets():
    assert Query.parse("E[Y[X=1, M=M[]] | do(X=0, Z=True)]") == Query.parse("E[Y[X=1, Z=1, M=M[X=0, Z=1]]]")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends too early"),
        ("P(Y=yes)", "go in quotes"),
        ("P(Y=1 | do(X=treated))", "go in quotes"),
        ("P(Y=1 | do(X > 1))", "column 14"),
        ("P(Y=1 | do())", "column 12"),
        ("P(age group=1)", "column 7"),
        ("E[Y[X=Z[]]]", "its own value"),
        ("__import__('os').getcwd()", "column 1"),
    ],
)
def test_bad_queries(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Query.parse(text)
