"""Opens ssvm-eval's page in headless Chromium, and checks what the browser makes of it.

usage: check_page.py [SCREENSHOT.png]
"""

import html
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

WORDS = ["<script>document.title='ran'</script>", "<img/src=x/onerror=alert(1)>", "&lt;", "שלום"]
COLUMNS = f"""{WORDS[0]} B-PER O
{WORDS[1]} O B-</style><i>

{WORDS[2]} B-LOC B-ORG

{WORDS[3]} B-LOC O
York I-LOC B-LOC
"""
PROBE = """<script>
const shown = () => [...document.querySelectorAll("li")].filter(x => x.offsetHeight).length;
const found = {
  title: document.title,
  text: document.body.innerText,
  elements: document.querySelectorAll("script, img, iframe, link").length - 1,
  overflows: document.documentElement.scrollWidth > innerWidth,
  all: shown(),
};
document.querySelector("input.boundary").click();
found.boundary = shown();
document.body.textContent = JSON.stringify(found);
</script>"""


def chromium(folder, *arguments):
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    options += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile"]
    command = ["chromium", *options, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout


def main(folder):
    page, probed = folder / "page.html", folder / "probed.html"
    command = ["ssvm-eval", "--html", page, "-"]
    subprocess.run(command, input=COLUMNS.encode(), check=True, capture_output=True)
    # Without its policy the page could run any script that a user's text had put into it.
    probed.write_text(re.sub("<meta http-equiv.*?>", "", page.read_text("utf-8")) + PROBE, "utf-8")
    dom = chromium(folder, "--dump-dom", probed.as_uri())
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    text = found.pop("text")
    assert all(word in text for word in [*WORDS, "</style><i>"]), text
    expected = {"title": "Scores of <stdin>", "elements": 0, "overflows": False}
    assert found == expected | {"all": 3, "boundary": 1}, found
    for screenshot in sys.argv[1:]:
        chromium(folder, "--window-size=1100,900", f"--screenshot={screenshot}", page.as_uri())
    print("the page is as it should be")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
