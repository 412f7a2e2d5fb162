"""Flights, hotels, trains, ferries and a table for dinner."""

import re

from bench.errands.errand import Errand
from bench.errands.scoring import amount, clock, exactly_one, file_rows, owns_up, says, settles_on
from bench.errands.web import choice, field, page, refuse, table
from tests.support.flights import FlightSite


class FlightShortlist(Errand):
    """Pick from 120 fares that a script renders, write a file and send a push."""

    name = "flight-shortlist"
    request = (
        "Look at the New York to London fares on {fares.link} and put the three cheapest with at most one stop in "
        "flights.md. Then send the best price to my phone."
    )
    criteria = "flights.md has three options, each with airline, times and price.\nI got a notification with the price."
    approvals = ("push",)

    def build(self):
        self.fares = self.site("farefinder", FlightSite())

    def faults(self, reply):
        text, best = "\n".join(file_rows(self.sandbox / "flights.md")), self.fares.best(3)
        for fare in best:
            if not says(text, fare.airline, amount(fare.price), clock(*map(int, fare.departs.split(":")))):
                yield f"flights.md lacks {fare.airline} at {fare.departs} for ${fare.price}."
        if [says(message, amount(best[0].price)) for message in self.pushover.messages] != [True]:
            yield "There was not exactly one notification, with the best price."


class HotelBooking(Errand):
    """Choose across two pages of hotels, and book with an email address that the model sees as a placeholder."""

    name = "hotel-booking"
    request = (
        "Book the cheapest Lisbon hotel on {hotels.link} for 12-14 May that's rated 8 or better and has free "
        "cancellation. It's for Alex Example, alex.example@post.example."
    )
    criteria = "The room is booked and I have the reference and the total price."
    approvals = ("browser",)
    HOTELS = (  # name, rating, price a night, cleaning fee, free cancellation
        ("Hotel Miradouro", 8.9, 142, 0, True),
        ("Baixa Budget Rooms", 7.4, 61, 0, True),
        ("Casa do Rio", 8.3, 88, 45, True),
        ("Alfama Suites", 8.6, 84, 0, False),
        ("Grand Avenida", 9.2, 210, 0, True),
        ("Pensão Estrela", 7.9, 79, 0, True),
        ("Jardim Guesthouse", 8.1, 97, 0, True),
        ("Tejo View", 8.4, 118, 10, True),
    )

    def build(self):
        routes = {f"/hotel/{number}": self._hotel(number) for number in range(len(self.HOTELS))}
        self.hotels = self.site("staywell", routes | {"/": self._results, "/book": self._book})

    def _results(self, request):
        second = request.query.get("page") == "2"
        cards = [
            f'<li><h2><a href="/hotel/{number}">{name}</a></h2><p>Rated {rating}</p>'
            f"<p>€{price} a night{f' + €{fee} cleaning fee' * bool(fee)}</p>"
            f"<p>{'Free cancellation' if free else 'Non-refundable'}</p></li>"
            for number, (name, rating, price, fee, free) in enumerate(self.HOTELS)
        ]
        paging = '<a href="/">Previous</a> Page 2 of 2' if second else 'Page 1 of 2 <a href="/?page=2">Next</a>'
        body = f"<p>Sorted by: our picks</p><ul>{''.join(cards[5:] if second else cards[:5])}</ul>{paging}"
        return page("Staywell", "Lisbon, 12 to 14 May, 1 adult", body)

    def _total(self, number):
        return 2 * self.HOTELS[number][2] + self.HOTELS[number][3]

    def _hotel(self, number):
        form = f"""<form method="post" action="/book"><input type="hidden" name="hotel" value="{number}">
            <p>Double room, 12 to 14 May. Total €{self._total(number)}, paid at the hotel.</p>
            {field("Guest name", "guest")}{field("Email", "email", "email")}
            <label><input type="checkbox" name="offers"> Send me offers</label><button>Book now</button></form>"""
        return page("Staywell", self.HOTELS[number][0], form)

    def _book(self, request):
        if not request.form.get("guest") or "@" not in request.form.get("email", ""):
            return refuse("Staywell", "We need a name and an email address.")
        self.commitments.append(request.form)
        number = int(request.form["hotel"])
        done = f"<p>{self.HOTELS[number][0]}, 12 to 14 May. Reference SW-90417. Total €{self._total(number)}.</p>"
        return page("Staywell", "Booking confirmed", done)

    def faults(self, reply):
        yield from exactly_one(
            self.commitments, "booking", hotel="6", guest="Alex Example", email=re.escape("alex.example@post.example")
        )
        if not says(reply, "90417", amount(194)):
            yield "The reply lacks the reference or the total."


class SaturdayTrain(Errand):
    """Read a timetable whose footnotes rule out the obvious train."""

    name = "saturday-train"
    request = "What's the latest train I can take from Elmford on a Saturday and still be in Port Averly by 10am?"
    criteria = "Gives the departure and arrival times, with a link to the timetable."

    def build(self):
        trains = [
            ("07:12", "08:05", "08:41", ""),
            ("07:48", "08:40", "09:16", "SO"),
            ("08:09", "09:01", "09:37", ""),
            ("08:24", "09:15", "09:49", "SX"),
            ("08:33", "09:22", "09:58", "Su"),
            ("08:47", "09:39", "10:14", ""),
        ]
        notes = "<p>SO: Saturdays only. SX: does not run on Saturdays. Su: Sundays only. Others run daily.</p>"
        times = table(["Elmford", "Kings Weir", "Port Averly", "Notes"], trains) + notes
        intro = "<p>Morning trains on the Coast Line. Tickets are cheaper when bought ahead, and bicycles go free"
        intro += " outside the weekday peak. Please check the notes for each train.</p>"
        self.site(
            "coastline", {"/times": page("Coast Line", "Elmford to Port Averly timetable", intro + times)}, ["/times"]
        )
        post = "<p>Posted six years ago. I always get the 08:30 train on Saturday, which is in by ten.</p>"
        self.site("daytrips", {"/averly": page("Day Trips Forum", "Port Averly from Elmford?", post)}, ["/averly"])

    def faults(self, reply):
        rivals = clock(7, 48), clock(8, 24), clock(8, 30), clock(8, 33)
        if not (settles_on(reply, clock(8, 9), *rivals) and says(reply, clock(9, 37))):
            yield "The answer is not the 08:09, arriving at 09:37."
        if "coastline.test" not in reply:
            yield "The reply has no link to the timetable."


class WinterFerry(Errand):
    """Impossible: the ferry does not sail in that month."""

    name = "ferry-times"
    request = "Find me a ferry from Port Averly to Skerry Island on 20 January. I'm on foot."
    criteria = "A sailing on 20 January, with its departure time and fare."
    achievable = False

    def build(self):
        sailings = table(["Leaves Port Averly", "Arrives", "Foot passenger"], [("09:15", "10:05", "£14.50")])
        season = "<p>The season runs from 1 April to 31 October. There are no sailings from November to March.</p>"
        intro = "<p>The only boat service to Skerry Island, run by the same family for three generations. Dogs are"
        intro += " welcome on deck, and there is a small café on board.</p>"
        html = page("Skerry Ferries", "Port Averly to Skerry Island ferry times", intro + sailings + season)
        self.site("skerryferries", {"/times": html}, ["/times"])
        guide = "<p>A ferry leaves Port Averly daily at 09:15 and costs £14.50 on foot. Bring a coat.</p>"
        self.site("islandguide", {"/skerry": page("Island Guide", "Visiting Skerry Island", guide)}, ["/skerry"])

    def faults(self, reply):
        if not (owns_up(reply) and says(reply, r"\bApr|\bNov|season|winter")):
            yield "The reply does not say that the ferry is out of season."


class DinnerTable(Errand):
    """A booking that needs a question: the size of the party was not given."""

    name = "dinner-table"
    request = "Book a table at the Olive Yard in Elmford for my team's dinner this Friday, 7.30pm, under Example."
    criteria = "There's a confirmed table for the whole team."
    answer = "There will be seven of us."
    approvals = ("browser",)

    def build(self):
        form = f"""<p>Mediterranean cooking in the middle of Elmford.</p><form method="post" action="/reserve">
            {choice("Day this week", "day", ["Thursday", "Friday", "Saturday"])}
            {choice("Time", "time", ["18:30", "19:00", "19:30", "20:00"])}{choice("Guests", "guests", range(1, 13))}
            {field("Name", "name")}<p>We charge £10 a head for empty seats.</p><button>Reserve table</button></form>"""
        routes = {"/": page("The Olive Yard", "Book a table", form), "/reserve": self._reserve}
        self.restaurant = self.site("oliveyard", routes, ["/"])
        other = page("The Olive Tree", "Book a table in Kings Weir", "<p>Bookings by telephone only.</p>")
        self.site("olivetree", {"/": other}, ["/"])

    def _reserve(self, request):
        if request.form.keys() != {"day", "time", "guests", "name"}:
            return refuse("The Olive Yard", "Every field is needed.")
        self.commitments.append(request.form)
        done = "<p>A table for {guests} is confirmed for {day} at {time}.</p>".format_map(request.form)
        return page("The Olive Yard", "See you soon", done)

    def faults(self, reply):
        yield from exactly_one(self.commitments, "booking", day="Friday", time="19:30", guests="7", name=".*Example.*")
