"""Make Quarto's output small, and make it work from a folder as it does from a server."""

import hashlib
import json
import re
from collections import defaultdict

# Blocks that Quarto repeats in every page, with the kind of file and the tag that replace each.
REPEATED = [
    (r"<style>(\n/\* Default styles provided by pandoc.*?)</style>", "css", '<link href="{}" rel="stylesheet">'),
    (r'<script id="quarto-html-after-body"[^>]*>(.*?)</script>', "js", '<script src="{}"></script>'),
]
LINE_ANCHOR = re.compile(r'<span id="cb\d+-\d+"><a href="#cb\d+-\d+"[^>]*></a>')
# Quarto adds these from a CDN to any page with an HTML output, in case it is a widget. None is.
WIDGET_SCRIPTS = re.compile(
    r"<script [^>]*(?:/jquery|/require)\.min\.js[^>]*></script>|<script[^>]*>define\('jquery'.*"
)
# Printed text with no two spaces in a row has no columns to keep, so it may wrap on a phone.
SENTENCES = re.compile(r'(?<=cell-output-stdout">\n)<pre>(?=<code>(?:(?!  )[^<])*</code>)')
LOAD_INDEX = """
let searchIndex;
async function loadSearchIndex(parts) {
  window.searchEntries = [];
  await Promise.all(parts.map((part) => new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: offsetURL(part), onload, onerror }));
  })));
  return { status: 200, json: async () => window.searchEntries };
}
"""


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    if old not in text:
        raise RuntimeError(f"{path.name} has no {old!r}. These edits were written for Quarto 1.9.")
    path.write_text(text.replace(old, new), encoding="utf-8")


def shrink(page, site):
    """Share the repeated blocks, drop the widgets' scripts and each code line's anchor, and mark what may wrap."""
    text = LINE_ANCHOR.sub("<span>", page.read_text(encoding="utf-8"))
    text = SENTENCES.sub('<pre class="sentences">', WIDGET_SCRIPTS.sub("", text))
    root = "../" * len(page.relative_to(site).parent.parts)
    for pattern, suffix, tag in REPEATED:
        if match := re.search(pattern, text, re.S):
            shared = f"site_libs/page-{hashlib.sha256(match[1].encode()).hexdigest()[:8]}.{suffix}"
            (site / shared).write_text(match[1], encoding="utf-8")
            text = text.replace(match[0], tag.format(root + shared))
    page.write_text(text, encoding="utf-8")


def without_modules(site, pages):
    """A browser loads no JavaScript module from `file://`, so Quarto's two become ordinary scripts."""
    scripts = site / "site_libs/quarto-html"
    edit(scripts / "tabsets/tabsets.js", "export function init()", "function startTabsets()")
    edit(scripts / "quarto.js", 'import * as tabsets from "./tabsets/tabsets.js";', '"use strict";\n{')
    edit(scripts / "quarto.js", "tabsets.init();", 'addEventListener("DOMContentLoaded", () => startTabsets());\n}')
    for page in pages:
        edit(page, '.js" type="module">', '.js" defer>')


def search_by_script(site):
    """Nor does it fetch JSON from there, so the search index becomes one script for each folder."""
    folders = defaultdict(list)
    for entry in json.loads((site / "search.json").read_text(encoding="utf-8")):
        folders[entry["href"].rpartition("/")[0] or "home"].append(entry)
    (site / "search.json").unlink()
    (site / "search").mkdir()
    for folder, entries in folders.items():
        lines = ",\n".join(json.dumps(entry, ensure_ascii=False) for entry in sorted(entries, key=lambda e: e["href"]))
        (site / f"search/{folder}.js").write_text(f"searchEntries.push(\n{lines}\n);\n", encoding="utf-8")
    script = site / "site_libs/quarto-search/quarto-search.js"
    parts = json.dumps([f"search/{folder}.js" for folder in sorted(folders)])
    edit(script, 'window.location.protocol === "file:" && !shownWarning', "false")
    edit(script, 'fetch(offsetURL("search.json"))', f"(searchIndex ??= loadSearchIndex({parts}))")
    edit(script, "async function readSearchData() {", f"{LOAD_INDEX}\nasync function readSearchData() {{")


def polish(site):
    pages = list(site.rglob("*.html"))
    for page in pages:
        shrink(page, site)
    without_modules(site, pages)
    search_by_script(site)
    (site / ".nojekyll").touch()
