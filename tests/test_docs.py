"""Runs the examples of each page, in a folder that holds only the manual and its samples."""

import re
import shutil
import subprocess
import sys

import pytest
from support import ENVIRONMENT, ROOT, text

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data_formats/*.md")])
# What a page tells its reader to expect.
OUTCOMES = {
    "python.md": [r"source: [67]\d% right", r"adapted: 9\d% right"],
    "guide-redaction.md": [
        r"Rang \[NAME\] about Parkinson, and wrote to \[EMAIL\]\.",
        "Entities that leak on test set: 0",
        '"near_misses"',
    ],
    "guide-tagger.md": [r"Entity F1 on test set: 5[6-8]\.", r"Entity F1 on test set: 9[4-6]\."],
    "guide-classifier.md": [r"a week\.,delivery,0\.\d+\n.*golf swing\?,,\n", '"label": "returns"'],
}
EXAMPLES = {page: re.findall(r"```(sh|python)\n(.*?)```", text(page), re.DOTALL) for page in PAGES}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLES[page]], ids=lambda page: page.name
)
def test_examples_run(page):
    for folder in ("data_formats", "docs"):
        shutil.copytree(ROOT / folder, folder)
    output = ""
    for language, command in (("sh", ["bash", "-e", "-c"]), ("python", [sys.executable, "-c"])):
        script = "".join(code for kind, code in EXAMPLES[page] if kind == language)
        result = subprocess.run([*command, script], env=ENVIRONMENT, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        output += result.stdout
        if page.name == "README.md" or page.name.startswith("guide-"):
            assert "warning:" not in result.stderr.lower()
    for outcome in OUTCOMES.get(page.name, ()):
        assert re.search(outcome, output), outcome


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text(page).lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
