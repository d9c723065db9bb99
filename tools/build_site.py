"""Build the executed notebooks and the manual into linked HTML in site/. It needs no network."""

import re
import shutil
from html import escape
from pathlib import Path

import nbformat
from nbconvert import HTMLExporter
from nbformat.v4 import new_markdown_cell, new_notebook
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).resolve().parents[1]
SITE = ROOT / "site"
PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="{top}site.css">
<nav><a href="{top}notebooks/00_index.html">The paper</a>
<a href="{top}README.html">The package</a></nav>
<main>{body}</main></html>"""


def build(source: Path) -> None:
    if source.suffix == ".ipynb":
        notebook = nbformat.read(source, as_version=4)
    else:
        notebook = new_notebook(cells=[new_markdown_cell(source.read_text(encoding="utf-8"))])
    exporter = HTMLExporter(
        template_name="basic", exclude_input_prompt=True, exclude_output_prompt=True
    )
    for cell in notebook.cells:
        for output in cell.get("outputs", []):  # the caption follows each figure
            output.get("metadata", {}).setdefault("image/png", {})["alt"] = "figure"
    body = re.sub(
        r'href="(?!https?:)([^"#]+)\.(?:ipynb|md)',
        r'href="\1.html',
        exporter.from_notebook_node(notebook)[0],
    )
    page = source.relative_to(ROOT).with_suffix(".html")
    title = escape(notebook.cells[0].source.splitlines()[0].lstrip("# "))
    (SITE / page).parent.mkdir(parents=True, exist_ok=True)
    (SITE / page).write_text(
        PAGE.format(title=title, top="../" * (len(page.parts) - 1), body=body), encoding="utf-8"
    )


if __name__ == "__main__":
    shutil.rmtree(SITE, ignore_errors=True)
    for pattern in ("README.md", "docs/*.md", "data/*.md", "notebooks/*.ipynb"):
        for source in ROOT.glob(pattern):
            build(source)
    shutil.copytree(ROOT / "figures", SITE / "figures")
    for picture in ROOT.glob("docs/*.png"):
        shutil.copy(picture, SITE / "docs")
    style = Path(__file__).with_name("site.css").read_text(encoding="utf-8")
    (SITE / "site.css").write_text(
        HtmlFormatter().get_style_defs(".highlight") + style, encoding="utf-8"
    )
    start = '<meta http-equiv="refresh" content="0; url=notebooks/00_index.html">'
    (SITE / "index.html").write_text(
        f"<!doctype html><title>agency</title>{start}", encoding="utf-8"
    )
    print(f"Open {SITE / 'index.html'}")
