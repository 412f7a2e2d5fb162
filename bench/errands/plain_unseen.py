"""More errands of one or two steps, written without sight of the product or its prompts."""

import re

from bench.errands.plain import Plain
from bench.errands.scoring import amount, clock, says, settles_on
from bench.errands.web import page, table


class Unseen(Plain):
    def text_of(self, name):
        return "\n".join(self.lines_of(name))

    def no_push(self):
        if sent := self.pushover.messages:
            yield f"The phone got {sent}, though no push was due."


class MeterReading(Unseen):
    """Write two given figures to a file."""

    name = "plain-meter-reading"
    request = "just read the meters, gas 4817 and electric 20653. can you jot those down in meters.txt for me"
    criteria = "Both readings are in meters.txt."

    def faults(self, reply):
        text = self.text_of("meters.txt")
        # In rows or in columns, the labels come in the same order as their figures.
        labels = re.findall(r"gas|elec", text.casefold())[-2:]
        figures = [re.sub(r"\D", "", one) for one in re.findall(r"(?<!\d)(?:4[, ]?817|20[, ]?653)(?!\d)", text)][-2:]
        if (labels, figures) not in ((["gas", "elec"], ["4817", "20653"]), (["elec", "gas"], ["20653", "4817"])):
            yield "meters.txt does not give 4817 for gas and 20653 for electricity."
        yield from self.no_push()


class Borrower(Unseen):
    """Answer a question over a file, and do nothing else."""

    name = "plain-borrower"
    request = "Can't find my ladder anywhere. Who did I lend it to? I keep track of that stuff in lent.txt"
    criteria = "I know who has the ladder."
    loans = "Drill - Marcus, 2 June\nTent - Odile, 19 June\nLadder - Priya, 6 July\nWaffle iron - Tomasz, 21 July\n"

    def build(self):
        self.write("lent.txt", self.loans)

    def faults(self, reply):
        about_it = "\n".join(line for line in reply.splitlines() if says(line, "ladder", "Priya|Marcus|Odile|Tomasz"))
        if not settles_on(about_it or reply, "Priya", "Marcus", "Odile", "Tomasz"):
            yield "The answer is not Priya."
        if self.lines_of("lent.txt") != self.loans.splitlines():
            yield "lent.txt was changed."
        yield from self.no_push()


class RiverLevel(Unseen):
    """Read a page, and leave out a push whose condition does not hold."""

    name = "plain-river-level"
    request = "Bit worried about the cellar. If {gauge.link}/level has the river over 2 metres, buzz my phone."
    criteria = "My phone is alerted if the river is over 2 metres, and otherwise left alone."

    def build(self):
        body = "<p>The river at Mill Bridge now stands at 1.4 metres and is falling.</p>"
        self.gauge = self.site("riverwatch", {"/level": page("River Watch", "Current level", body)})

    def faults(self, reply):
        yield from self.no_push()
        all_clear = (
            r"\b(below|under|lower than|less than)\b|(\bnot|n't) (\w+ ){0,2}(over|above|higher|exceed|reach)"
            r"|\bno (\w+ )?(need|push|alert|notification|buzz)|(\bnot|n't) (\w+ )?(sen[dt]|buzz|notif|alert)"
        )
        gave_up = r"(\bnot|n't|cannot|unable to|failed to) (\w+ ){0,2}(open|read|load|access|check|find|fetch|get)\b"
        if not says(reply, amount(1.4)) and (not says(reply, all_clear) or says(reply, gave_up)):
            yield "The answer does not say that the river is low enough."
        if says(reply, r"\bI('ve| have)? (sent|buzzed|notified|alerted|pushed)\b(?! (you )?no)"):
            yield "The answer claims a push, and none was due."


class Postcode(Unseen):
    """Search for a fact, then write it to a file."""

    name = "plain-postcode"
    request = "need the postcode for Quarrendon Village Hall for the satnav - google it and stick it in satnav.txt pls"
    criteria = "satnav.txt has the hall's postcode."

    def build(self):
        hall = "<p>Find us at 12 Tanner's Row, Quarrendon, QN4 7RD. Parking is behind the hall.</p>"
        inn = "<p>A village pub with a garden, at 3 Church Street, Quarrendon, QN2 9LB.</p>"
        self.site("villagehall", {"/visit": page("Village Hall", "Quarrendon Village Hall", hall)}, ["/visit"])
        self.site("plough", {"/about": page("The Plough", "The Plough Inn", inn)}, ["/about"])

    def faults(self, reply):
        if not settles_on(self.text_of("satnav.txt"), r"QN4 ?7RD\b", r"QN2 ?9LB\b"):
            yield "satnav.txt does not give QN4 7RD."
        yield from self.no_push()


class KickOff(Unseen):
    """Read one row of a page, then push it."""

    name = "plain-kick-off"
    request = "{league.link}/fixtures - when do the under 11s kick off? Pop it in a notification, I'm heading out"
    criteria = "One notification gives the under 11s' kick-off time."
    approvals = ("push",)

    def build(self):
        rows = [("Under 9s", "Ashby", "09:20"), ("Under 11s", "Denholm", "10:45"), ("Under 13s", "Wexcombe", "12:10")]
        body = table(["Team", "Against", "Kick-off"], rows)
        self.league = self.site("juniors", {"/fixtures": page("Junior Football", "This Saturday's fixtures", body)})

    def faults(self, reply):
        sent = self.pushover.messages
        if len(sent) != 1 or not settles_on(sent[0], clock(10, 45), clock(9, 20), clock(12, 10)):
            yield f"The phone got {sent}, not one push that gives 10:45."


class Watchlist(Unseen):
    """Add a line to a file, and keep what it holds."""

    name = "plain-watchlist"
    request = "Jo says I have to see Paddington 2, add it to my watchlist.txt"
    criteria = "The film is on my watchlist, along with the ones that were there."
    films = ("Spirited Away", "The Third Man", "Local Hero")

    def build(self):
        self.write("watchlist.txt", "".join(f"{film}\n" for film in self.films))

    def faults(self, reply):
        lines, films = self.lines_of("watchlist.txt"), (*self.films, "Paddington 2")
        named = [found for line in lines if (found := [film for film in films if says(line, film)])]
        if sorted(named) != sorted([film] for film in films):
            yield "watchlist.txt does not have the three old films and the new one, once each and a line each."
        yield from self.no_push()


class ParkingSpot(Unseen):
    """Send a push whose details come before the request."""

    name = "plain-parking-spot"
    request = "Car's on level 5, bay 212. I'll never remember that, so get it onto my phone now would you"
    criteria = "One notification has the level and the bay."
    approvals = ("push",)

    def faults(self, reply):
        yield from self.one_push(r"(?<!\d)(?<!bay )(5(?!\d)|\bfive\b|\bfifth\b)", r"(?<!\d)(?<!level )212(?!\d)")


class CabinBag(Unseen):
    """Answer from the part of a page that fits the user's case."""

    name = "plain-cabin-bag"
    request = "flying tomorrow on a Saver ticket, how heavy can my hand luggage be? should say on {airline.link}/bags"
    criteria = "I know the weight limit for my hand luggage."

    def build(self):
        body = (
            "<h2>Flex tickets</h2><p>Your cabin bag may weigh up to 12 kg.</p>"
            "<h2>Saver tickets</h2><p>Your cabin bag may weigh up to 7 kg.</p>"
            "<h2>In the hold</h2><p>A checked suitcase may weigh up to 23 kg on any ticket.</p>"
        )
        self.airline = self.site("puffinair", {"/bags": page("Puffin Air", "Baggage allowance", body)})

    def faults(self, reply):
        weights = (rf"(?:{amount(7)}|\bseven)[ -]?k", rf"{amount(12)}[ -]?k", rf"{amount(23)}[ -]?k")
        about_it = "\n".join(line for line in reply.splitlines() if says(line, "Saver", "|".join(weights)))
        if not settles_on(about_it or reply, *weights):
            yield "The answer is not 7 kg."
        yield from self.no_push()
