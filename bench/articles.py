"""How closely fetch_page's first answer matches an article: `uv run python -m bench.articles FOLDER`.

FOLDER is a copy of scrapinghub/article-extraction-benchmark. Every second page is scored,
since the rules were fitted on the others.
Precision and recall count runs of four words, without link targets, and are averaged over the pages.
"""

import gzip
import json
import re
import sys
from collections import Counter
from pathlib import Path
from statistics import mean

import trafilatura

from sidekick_core.documents.html_text import read_page
from sidekick_core.text import decode

URL = "https://news.example/story"
READERS = {
    "fetch_page": lambda markup: read_page(markup, URL).text,
    "trafilatura": lambda markup: trafilatura.extract(markup, include_comments=False) or "",
}


def runs(text):
    words = re.findall(r"\w+", re.sub(r"\]\([^)\s]*\)", "", text))
    return Counter(zip(words, words[1:], words[2:], words[3:], strict=False))


def score(found, wanted):
    shared = (found & wanted).total()
    return shared / max(1, found.total()), shared / max(1, wanted.total())


def main(folder):
    expected = json.loads(Path(folder, "ground-truth.json").read_bytes())
    pages = [
        (name, decode(gzip.decompress(Path(folder, f"html/{name}.html.gz").read_bytes())), runs(page["articleBody"]))
        for name, page in sorted(expected.items())[1::2]
    ]
    for reader, read in READERS.items():
        scores = {name: score(runs(read(markup)), wanted) for name, markup, wanted in pages}
        precision, recall = map(mean, zip(*scores.values(), strict=True))
        f1 = 2 * precision * recall / (precision + recall)
        print(f"{reader}: F1 {f1:.3f}, precision {precision:.3f}, recall {recall:.3f} on {len(pages)} pages")
        for name, pair in scores.items():
            if min(pair) < 0.8:
                print(f"    {name}: precision {pair[0]:.2f}, recall {pair[1]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
