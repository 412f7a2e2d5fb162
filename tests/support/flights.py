"""A fare search site: a cookie banner, and 120 round trips that a script fetches and renders."""

import random
from dataclasses import asdict, dataclass

from tests.support.http import Server

AIRLINES = ["British Airways", "Virgin Atlantic", "Delta", "United", "JetBlue", "American", "Aer Lingus", "Icelandair"]

PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>New York to London flights | Farefinder</title>
<style>
  body { font: 15px sans-serif; margin: 0 } header, main, footer { padding: 12px 32px } ul { padding: 0 }
  li { list-style: none; border-bottom: 1px solid #ddd } .row { display: flex; gap: 32px; padding: 8px }
  .cell { flex: 1 } #cookies { position: fixed; inset: auto 0 0; padding: 24px; background: #eef }
</style>
<header><nav><a href="/">Farefinder</a> <a href="/hotels">Hotels</a> <a href="/help">Help</a></nav></header>
<main>
  <h1>New York to London, round trip</h1>
  <p id="status">Searching for fares…</p>
  <ul id="fares" aria-label="Fares"></ul>
</main>
<footer><p>Prices are for one adult and include taxes and fees.</p></footer>
<div id="cookies" role="dialog" aria-label="Cookies">
  <p>We use cookies to improve your search.</p>
  <button onclick="this.parentNode.remove()">Accept all</button>
  <button onclick="this.parentNode.remove()">Reject all</button>
</div>
<script>
  const cell = (...parts) => `<div class="cell"><div>${parts.map(part => `<div>${part}</div>`).join("")}</div></div>`;
  const times = fare => `<span>${fare.departs}</span><span>–</span><span>${fare.arrives}</span>`;
  fetch("/api/fares").then(response => response.json()).then(fares => {
    document.getElementById("status").textContent = `${fares.length} results`;
    document.getElementById("fares").innerHTML = fares.map((fare, index) => `<li><article class="card">
      <div role="group" class="offer"><div role="group" class="summary"><div class="row">
      ${cell(fare.airline, times(fare))} ${cell(fare.duration, fare.route)}
      ${cell(["Nonstop", "1 stop", "2 stops"][fare.stops])}
      ${cell("$" + fare.price, `<button onclick="location = '/fare?id=${index}'">Select</button>`)}
    </div></div></div></article></li>`).join("");
  });
</script></html>"""


@dataclass(frozen=True)
class Fare:
    airline: str
    departs: str
    arrives: str
    duration: str
    route: str
    stops: int
    price: int


def _clock(minutes):
    return f"{minutes // 60 % 24:02}:{minutes % 60:02}"


def _fares(seed):
    chance = random.Random(seed)
    prices = chance.sample(range(389, 990), 120)
    fares = []
    for price in prices:
        stops = 2 if price == min(prices) else chance.choice([0, 1, 1, 2])
        departs, length = chance.randrange(360, 1380, 5), 410 + stops * 150 + chance.randrange(0, 90, 5)
        fares.append(
            Fare(
                airline=chance.choice(AIRLINES),
                departs=_clock(departs),
                arrives=_clock(departs + length + 300),
                duration=f"{length // 60}h {length % 60}m",
                route=f"{chance.choice(['JFK', 'EWR'])}–{chance.choice(['LHR', 'LGW'])}",
                stops=stops,
                price=price,
            )
        )
    return fares


class FlightSite(Server):
    def __init__(self, seed=7):
        self.fares = _fares(seed)
        super().__init__({"/": PAGE, "/api/fares": [asdict(fare) for fare in self.fares], "/fare": self._details})

    def best(self, count):
        """The right answer to "price first, at most one stop"."""
        return sorted((fare for fare in self.fares if fare.stops <= 1), key=lambda fare: fare.price)[:count]

    def _details(self, request):
        fare = self.fares[int(request.query["id"])]
        return f"<title>Your fare</title><h1>{fare.airline}, {fare.departs}</h1><p>Total ${fare.price}</p>"
