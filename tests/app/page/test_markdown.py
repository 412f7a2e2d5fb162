from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidekick_app.page.markdown import to_html

FILES = {"flights.md", "notes/trip.md", "My CV.pdf", 'a"b.txt'}


class Parsed(HTMLParser):
    def __init__(self, markdown, names=()):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(to_html(markdown, FILES.__contains__, names)))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.tags if attribute in attrs]


@pytest.mark.parametrize(
    "text",
    ["Sam <sam@example.com>", "Rated $$ and $$, from $420 to $515", "<script>alert(1)</script>", "a_b_c@example.org"],
)
def test_text_survives(text):
    assert Parsed(text).text.strip() == text


@pytest.mark.parametrize("text", ["2*3*4", "2**3**4", "(1+2)*3*(a+b)*c", "Use <br> here"])
def test_sums_and_tags_show_as_typed_beside_emphasis(text):
    parsed = Parsed(f"{text}, *so* **5**x 很*好*的")
    assert parsed.text.strip() == f"{text}, so 5x 很好的"


def test_a_cell_breaks_its_lines():
    assert "<td>One<br />\nTwo<br />\n<code>&lt;br&gt;</code></td>" in to_html(
        "|A|\n|-|\n|One<br>Two<BR/>`<br>`|", FILES.__contains__
    )


def test_a_picture_becomes_a_link_that_fetches_nothing():
    parsed = Parsed("![the chart](https://example.com/a.png?secret=1)")
    assert [tag for tag, _ in parsed.tags] == ["p", "a"]
    assert parsed.text.strip() == "the chart"


def test_only_web_links_are_links():
    parsed = Parsed("[a](javascript:alert(1)) [b](/gradio_api/x) [c](//example.com) https://example.com/a_b, setup.py")
    assert parsed.values("href") == ["https://example.com/a_b"]
    assert parsed.values("rel") == ["noopener noreferrer"]


@pytest.mark.parametrize(
    ("markdown", "files"),
    [
        ("Saved to flights.md.", ["flights.md"]),
        ("See `notes/trip.md` and **flights.md**", ["notes/trip.md", "flights.md"]),
        ("[the list](sandbox:/flights.md) and [flights.md](flights.md)", ["flights.md", "flights.md"]),
        ("I read My CV.pdf and [it](My%20CV.pdf)", ["My CV.pdf", "My CV.pdf"]),
        ("已保存到flights.md。", ["flights.md"]),
        ('`a"b.txt`', ['a"b.txt']),
        ("missing.md, old-flights.md and https://example.com/flights.md", []),
    ],
)
def test_files_that_exist_can_be_opened(markdown, files):
    assert Parsed(markdown, names=["My CV.pdf"]).values("data-file") == files


PIECES = [*"<>[]()!`\"'|*#\n ", "img src=x onerror=y", "javascript:", "https://e.com/", "flights.md", "```", "|-|"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_answer_can_run_or_fetch_anything(markdown):
    parsed = Parsed(markdown)
    allowed = {"href", "target", "rel", "type", "class", "data-file", "tabindex"}
    assert all(set(attrs) <= allowed and tag not in ("img", "script") for tag, attrs in parsed.tags)
    assert all(href.startswith("https://") for href in parsed.values("href"))
