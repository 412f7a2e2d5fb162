import pytest

from sidekick_core.net.links import Link, Pages
from sidekick_core.net.links_in_text import citations_in, links_in


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("See (https://a.example/b_(c)), www.b.example and c.org/d.", "https://a.example/b_(c) www.b.example c.org/d"),
        (
            "|https://a.example/1|https://b.example/2,https://c.example|",
            "https://a.example/1 https://b.example/2 https://c.example",
        ),
        ("詳細はhttps://a.example/1とhttps://b.example/2。", "https://a.example/1 https://b.example/2"),
        ("Booking.com, notes.md/x, Node.js/Deno, 3.5/5, ann@a.com/b and http://localhost:3000", ""),
    ],
)
def test_only_an_address_that_leads_to_a_page_is_a_citation(text, cited):
    assert [readings[0] for readings in citations_in(text)] == cited.split()


@pytest.mark.parametrize(
    ("url", "is_seen"),
    [
        ("http://www.A.example/wiki/%E6%9D%B1%E4%BA%AC/?utm_source=x#top", True),
        ("a.example", True),
        ("https://a.example/wiki/京都", False),
        ("https://a.example/wiki/東京?id=2", False),
    ],
)
def test_a_page_is_known_however_its_address_is_spelled(url, is_seen):
    pages = Pages()
    pages.update(links_in("https://a.example/wiki/東京?id=1"))
    assert (Link.parse(url) in pages) == is_seen
