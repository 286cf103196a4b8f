"""Turn the notebooks into pages for Quarto: nbdev's processors, and a few steps of our own. No cell is run."""

import ast
import re
import textwrap
from collections import defaultdict
from os.path import relpath
from pathlib import Path

from fastcore.nbio import mk_cell, read_nb
from nbdev.config import nbpath2html
from nbdev.processors import FilterDefaults

DEFINITIONS = (ast.FunctionDef, ast.ClassDef)
# Text that is left alone comes first: fenced code, headings and links. Then a name in backticks.
MENTION = re.compile(r"^```.*?^```|^#[^\n]*|\[[^\]\n]*\]\([^)\n]*\)|`((?:ca\.)?([\w.]+)(?:\(\))?)`", re.S | re.M)
TABLE_ROW = re.compile(r"^\|.*", re.M)
OUTSIDE_LINK = re.compile(r"\[([^\]\n]*)\]\((\.\./[^)\n]*)\)")


def public_names(package):
    """Each name in `__init__.pyi`, with the module that it comes from."""
    tree = ast.parse((package / "__init__.pyi").read_text(encoding="utf-8"))
    return {alias.name: node.module for node in tree.body for alias in getattr(node, "names", ())}


def entry(name, node, source, level):
    """The reference entry of a definition: a heading, the signature as it is written, and the docstring."""
    lines = source.splitlines()

    def header(definition):
        first = min(part.lineno for part in [definition, *definition.decorator_list])
        return lines[first - 1 : max(definition.lineno, definition.body[0].lineno - 1)]

    shown = header(node)
    for member in node.body if isinstance(node, ast.ClassDef) else ():
        if isinstance(member, ast.AnnAssign) and not member.target.id.startswith("_"):
            shown += lines[member.lineno - 1 : member.end_lineno]
        elif isinstance(member, ast.FunctionDef) and member.name == "__init__":
            shown += header(member)
    signature = textwrap.dedent("\n".join(shown)).removesuffix(":")
    heading = f"{'#' * level} `{name}` {{#{anchor(name)}}}"
    return f"::: {{.entry}}\n{heading}\n\n```python\n{signature}\n```\n\n{ast.get_docstring(node) or ''}\n:::"


def replace_bars(text, old, new):
    """Change bars inside backticks in tables. Jupyter and GitHub need a backslash there, and pandoc would print it."""
    return TABLE_ROW.sub(lambda row: re.sub(r"`[^`]*`", lambda code: code[0].replace(old, new), row[0]), text)


def anchor(name):
    # A section may share its title with a definition, and a class its name with a function.
    return f"def-{name}"


class Page(FilterDefaults):
    """One notebook, whose `path` is relative to the folder of all notebooks."""

    def __init__(self, folder, path, public):
        self.folder, self.path, self.public = folder, path, public
        self.notebook = read_nb(folder / path)
        self.code = "\n".join(cell.source for cell in self.notebook.cells if cell.cell_type == "code")
        exported = re.search(r"^#\| default_exp (\S+)", self.code, re.M)
        self.module = exported and exported[1]
        self.documented = []
        self.keep_introduction()
        self.add_entries()
        self.fold_imports()
        self(self.notebook)
        for cell in self.prose():
            cell.source = replace_bars(cell.source, r"\|", "|")

    def procs(self):
        # Entries come from the source, not from running it. nbdev's links are absolute and confuse equal names.
        replaced = {"add_show_docs", "clean_show_doc", "exec_show_docs", "mv_exports", "add_links", "insert_warning"}
        return [proc for proc in self.base_procs() if proc.__name__ not in replaced]

    def keep_introduction(self):
        """nbdev takes the title and the summary from the first cell, and would drop whatever follows them."""
        cells = self.notebook.cells
        title, rest = re.fullmatch(r"(# [^\n]*(?:\n+> [^\n]*)?)\s*(.*)", cells[0].source, re.S).groups()
        cells[:1] = [mk_cell(title, "markdown"), mk_cell(rest, "markdown")]

    def add_entries(self):
        """Document each exported definition, each method of a public class, and each one that `show_doc` asks for."""
        asked = re.findall(r"^show_doc\(([\w.]+)", self.code, re.M)
        entries, cells = {}, []
        for cell in self.notebook.cells:
            names = []
            if cell.cell_type == "code" and re.search(r"^#\| exports?$", cell.source, re.M):
                for node in ast.parse(cell.source).body:
                    if not isinstance(node, DEFINITIONS) or node.name.startswith("_"):
                        continue
                    names.append(node.name)
                    entries[node.name] = entry(node.name, node, cell.source, 3)
                    for method in node.body if isinstance(node, ast.ClassDef) else ():
                        if isinstance(method, ast.FunctionDef):
                            name = f"{node.name}.{method.name}"
                            entries[name] = entry(name, method, cell.source, 4)
                            wanted = self.is_public(node.name) and method.name[0] != "_" and ast.get_docstring(method)
                            names += [name] if wanted and name not in asked else []
            if cell.cell_type == "code" and "show_doc" in cell.source:
                names = re.findall(r"^show_doc\(([\w.]+)", cell.source, re.M)
                cell.source = re.sub(r"^(show_doc\(|from nbdev.showdoc ).*\n?", "", cell.source, flags=re.M).strip()
                cell["outputs"] = []
            self.documented += names
            cells += [mk_cell(entries[name], "markdown") for name in names] + [cell]
        self.notebook.cells = [cell for cell in cells if cell.source]
        for index, cell in enumerate(self.notebook.cells):
            cell.idx_ = index

    def fold_imports(self):
        """A page opens with its question, and not with a screen of imports."""
        for cell in self.notebook.cells:
            nodes = ast.parse(cell.source).body if cell.cell_type == "code" and "#|" not in cell.source else []
            if len(nodes) > 2 and all(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes):
                cell.source = f"#| code-fold: true\n#| code-summary: Imports\n{cell.source}"

    def is_public(self, name):
        return self.public.get(name.partition(".")[0], "") == self.module

    def set_option(self, name, value):
        """Add an option to the page's front matter."""
        front = self.notebook.cells[0]
        front.source = front.source.replace("---\n", f"---\n{name}: {value}\n", 1)

    def link_names(self, homes):
        """Link a name in backticks to its entry. `homes` lists the pages that document each name."""

        def link(match):
            text, name = match.groups()
            if not name:
                return match[0]
            owner = name.partition(".")[0]
            ranked = (
                [page for page in homes[name] if page is self and not text.startswith("ca.")]
                + [page for page in homes[name] if re.search(rf"\.{page.module} import [^\n]*\b{owner}\b", self.code)]
                + [page for page in homes[name] if page.is_public(name) or text.startswith("ca.datasets.")]
            )
            if not ranked:
                return match[0]
            target = "" if ranked[0] is self else relpath(nbpath2html(ranked[0].path), self.path.parent)
            return f"[`{text}`]({Path(target).as_posix() if target else ''}#{anchor(name.removeprefix('datasets.'))})"

        for cell in self.prose():
            cell.source = MENTION.sub(link, cell.source)

    def unlink_outside(self):
        """The site stands alone, so a link to a file of the repository becomes its text."""

        def unlink(match):
            inside = (self.folder / self.path.parent / match[2]).resolve().is_relative_to(self.folder)
            return match[0] if inside else match[1]

        for cell in self.prose():
            cell.source = OUTSIDE_LINK.sub(unlink, cell.source)

    def faults(self):
        """Links to notebooks that do not exist, and stored warnings or errors."""
        for cell in self.prose():
            for target in re.findall(r"\]\(([^):#]+\.ipynb)", cell.source):
                if not (self.folder / self.path.parent / target).exists():
                    yield f"{self.path} links to {target}, which does not exist."
        for cell in self.notebook.cells:
            if any(each.get("name") == "stderr" or each["output_type"] == "error" for each in cell.get("outputs", [])):
                yield f"{self.path} shows a warning or an error under {cell.source[:60]!r}."

    def prose(self):
        return [cell for cell in self.notebook.cells if cell.cell_type == "markdown"]


def read_pages(folder, package):
    """Every notebook under `folder` as a `Page`, with names linked across them."""
    public = public_names(package)
    paths = [path.relative_to(folder) for path in folder.rglob("*.ipynb")]
    paths.sort(key=lambda path: (path.stem != "index", path))
    pages = [Page(folder, path, public) for path in paths if not any(part[0] in "._" for part in path.parts)]
    homes = defaultdict(list)
    for page in pages:
        for name in page.documented:
            homes[name].append(page)
            if page.module.startswith("data."):
                homes[f"datasets.{name}"].append(page)
    for page in pages:
        page.link_names(homes)
    return pages
