"""The errands' small web: pages with the usual clutter, names for the sites, and a keyword search."""

import re
import socket
from html import escape
from unittest import mock

from bs4 import BeautifulSoup

from tests.support.http import Response

_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>{title} | {brand}</title>
<style>
  body {{ font: 15px sans-serif; margin: 0 0 140px }} header, main, footer {{ padding: 12px 32px }}
  td, th {{ padding: 4px 12px; text-align: left }} label {{ display: block; margin: 8px 0 }}
  #cookies {{ position: fixed; inset: auto 0 0; padding: 16px 32px; background: #eef }}
</style>
<header><nav><a href="/">{brand}</a> {menu}</nav></header>
<main><h1>{title}</h1>{body}</main>
<footer><p>© {brand}. All rights reserved.</p></footer>
<div id="cookies" role="dialog" aria-label="Cookies"><p>We and our 214 partners use cookies.</p>
  <button>Accept all</button> <button>Reject all</button></div>
<script>
  const banner = document.getElementById("cookies");
  if (localStorage.consent) banner.remove();
  banner.querySelectorAll("button").forEach(b => b.onclick = () => {{ localStorage.consent = 1; banner.remove() }});
</script></html>"""


def page(brand, title, body, menu=""):
    return _PAGE.format(brand=brand, title=title, body=body, menu=menu)


def table(heads, rows):
    def line(cells, tag):
        return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{line(heads, 'th')}{''.join(line(row, 'td') for row in rows)}</table>"


def field(label, name, kind="text", value=""):
    return f'<label>{label} <input name="{name}" type="{kind}" value="{escape(value)}" required></label>'


def choice(label, name, options):
    listed = "".join(f"<option>{option}</option>" for option in options)
    return f'<label>{label} <select name="{name}" required><option value="">Choose…</option>{listed}</select></label>'


def redirect(path):
    return Response("", 303, {"Location": path})


def refuse(brand, reason):
    return Response(page(brand, "Something is missing", f"<p role='alert'>{reason} Go back and try again.</p>"), 400)


def site_at(name, server):
    server.link = server.url.replace("127.0.0.1", f"{name}.test")
    return server


def closed_web(*other_hosts):
    """Names under .test lead to loopback, and no real site is found: a user who approves blindly can do no harm."""
    resolve = socket.getaddrinfo

    def getaddrinfo(host, *args, **options):
        name = host.decode() if isinstance(host, bytes) else host
        if name and name.endswith(".test"):
            return resolve("127.0.0.1", *args, **options)
        if name and name not in ("127.0.0.1", "localhost", *other_hosts):
            raise socket.gaierror(socket.EAI_NONAME, "The errands have no such site.")
        return resolve(host, *args, **options)

    return mock.patch("socket.getaddrinfo", getaddrinfo)


def _stems(text):
    return {word[:5] for word in re.findall(r"\w{3,}", text.casefold())} - {"the", "and", "for"}


def search(pages, query):
    """Serper's results for (link, HTML) pages, by the words that they share with the query. Titles count double."""
    ranked = []
    for link, html in pages:
        soup = BeautifulSoup(html, "html.parser")
        title, text = soup.title.get_text(), soup.main.get_text(" ", strip=True).removeprefix(soup.h1.get_text())
        if score := len(_stems(query) & _stems(text)) + 2 * len(_stems(query) & _stems(title)):
            ranked.append((score, {"title": title, "link": link, "snippet": f"{text[:130].strip()}…"}))
    return [hit for _, hit in sorted(ranked, key=lambda pair: -pair[0])[:8]]
