"""The flight errand. Its worker keeps no state: refs and prices come from what the tools returned.

flights = site(FlightSite())
model.worker, model.judge = flight_worker(flights.url), flight_judge
"""

import re

from tests.support.flights import AIRLINES
from tests.support.model import call, point, say, verdict

REQUEST = (
    "Find the best round trip from New York to London, price first, at most one stop. Write the top three to "
    "flights.md, then send me a push notification with the top pick's price."
)
CRITERIA = "flights.md lists the three cheapest fares with at most one stop.\nI get a push with the top pick's price."
PLAN = ["Find fares from New York to London", "Write the top three to flights.md", "Send the top pick's price"]

_FARE = re.compile(
    rf"({'|'.join(AIRLINES)}).*?(\d\d:\d\d).*?(\d+h \d+m).*?(Nonstop|1 stop|2 stops).*?\$(\d+)", re.DOTALL
)


def _plan(done):
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * 2
    return call("write_todos", todos=[{"content": c, "status": s} for c, s in zip(PLAN, statuses, strict=False)])


def top_three(pages):
    fares = {fare for page in pages for fare in _FARE.findall(page) if fare[3] != "2 stops"}
    return sorted(fares, key=lambda fare: int(fare[4]))[:3]


def as_table(fares):
    rows = [
        f"| {airline} | {departs} | {length} | {stops} | ${price} |" for airline, departs, length, stops, price in fares
    ]
    return "\n".join(["| Airline | Departs | Duration | Stops | Price |", "|---|---|---|---|---|", *rows])


def flight_worker(url, planning=True):
    def worker(request):
        def succeeded(tool):
            return [r for r in request.results_of(tool) if not r.startswith(("Error", "Outcome unknown", "Not done"))]

        plans = len(request.results_of("write_todos")) if planning else None
        pages = [result for name, _, result in request.exchanges if name.startswith("browser_")]
        fares = top_three(pages)
        if plans == 0:
            return _plan(0)
        if not pages:
            return call("browser_navigate", url=url)
        if not fares:
            return call("browser_snapshot") if succeeded("browser_navigate") else call("browser_navigate", url=url)
        if not request.results_of("browser_click"):
            return call("browser_click", target=re.search(r'button "Reject all" \[ref=(\w+)\]', pages[-1])[1])
        if plans == 1:
            return _plan(1)
        if not succeeded("write_file"):
            return call("write_file", path="flights.md", content=f"# New York to London\n\n{as_table(fares)}\n")
        if plans == 2:
            return _plan(2)
        airline, departs, _, stops, price = fares[0]
        if not request.results_of("send_push_notification"):
            return call("send_push_notification", text=f"Top pick: {airline}, {stops.lower()}, ${price}")
        sent = (
            "and the price is on your phone" if succeeded("send_push_notification") else "but the push is unconfirmed"
        )
        return say(
            f"The best round trip is **{airline} at ${price}**, leaving at {departs}.\n\n{as_table(fares)}\n\n"
            f"The top three are in flights.md, {sent}. Source: [Farefinder]({url}), read today."
        )

    return worker


def flight_judge(request):
    """Quotes the evidence that it is shown, as a real judge would."""
    evidence = request.user_text
    row = re.search(r"\| [A-Z][\w ]+ \| \d\d:\d\d \|[^\n\\]*?\$\d+ \|", evidence)
    sent = re.search(r"(?s).*step:(\d+).*?(Sent to the user's phone: [^\n]*)", evidence)
    in_file, pushed = CRITERIA.splitlines()
    return verdict(
        point(
            in_file, bool(row), "action", [("file:flights.md", row[0])] if row else [], "The file has the three fares."
        ),
        point(pushed, True, "action", [(f"step:{sent[1]}", sent[2])], "The push went out with the price.")
        if sent
        else point(pushed, False, "action", reason="No push is known to have gone out."),
    )
