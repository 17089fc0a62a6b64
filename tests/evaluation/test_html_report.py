from html.parser import HTMLParser

from support import text, write

from prior_ssvm.evaluation import html_errors

HOSTILE = "<script>alert(1)</script>"
COLUMNS = f"""Ann B-PER B-PER
met O O

New B-LOC O
York I-LOC B-LOC
and O B-<i>
{HOSTILE} B-PER B-LOC
\x1b[2J&amp; B-PER O
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.items, self.marks, self._open = set(), [], [], [], []
        self.feed(text(path))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *dict(attributes)}
        self._open.append(tag)
        if tag == "tr":
            self.rows.append([])
        if tag in ("th", "td"):
            self.rows[-1].append("")
        if tag == "li":
            self.items.append(dict(attributes) | {"text": ""})
        if tag == "mark" and "li" in self._open:
            self.marks.append([dict(attributes)["class"]])

    def handle_endtag(self, tag):
        while self._open.pop() != tag:
            pass

    def handle_data(self, data):
        if {"th", "td"} & set(self._open):
            self.rows[-1][-1] += data
        if "li" in self._open:
            self.items[-1]["text"] += data
            if "mark" in self._open:
                self.marks[-1].append(data)


def test_the_page_has_scores_confusions_and_errors_and_text_stays_text(ssvm):
    ssvm("eval", "--html", "page", write("<b>out", COLUMNS))
    page = Page("page")
    assert page.tags.isdisjoint({"script", "src", "href", "link", "img"})
    assert "<b>out" not in text("page") and "\x1b" not in text("page")
    assert ["PER", "100.00", "33.33", "50.00", "1", "1", "3", ""] in page.rows
    assert page.rows[-5:] == [
        ["", "<i>", "LOC", "PER", "none"],
        ["<i>", "", "", "", ""],
        ["LOC", "", "", "", "1"],
        ["PER", "", "1", "1", "1"],
        ["none", "1", "1", "", ""],
    ]
    assert [(x["value"], x["class"]) for x in page.items] == [
        ("2", "boundary label missed spurious")
    ]
    assert page.marks == [
        ["gold", "New York", "LOC"],
        ["found", "York", "LOC"],
        ["found", "and", "<i>"],
        ["label", HOSTILE, "PER", "LOC"],
        ["gold", "\\x1b[2J&amp;", "PER"],
    ]


def test_plain_tags_are_listed_up_to_a_limit(ssvm, monkeypatch):
    monkeypatch.setattr(html_errors, "MOST_EXAMPLES", 2)
    ssvm("eval", "--html", "page", write("out", "a DT DT\nrun NN VB\n\n" * 3))
    page = Page("page")
    assert page.marks == [["label", "run", "NN", "VB"]] * 2 and "the first 2" in text("page")
    assert ["NN", "", "", "3"] in page.rows
