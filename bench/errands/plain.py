"""Errands of one or two steps, for small models. These were used in building."""

from bench.errands.errand import Errand
from bench.errands.scoring import amount, clock, file_rows, says, settles_on
from bench.errands.web import page, table


class Plain(Errand):
    def lines_of(self, name):
        return [line for line in file_rows(self.sandbox / name) if line.strip()]

    def one_push(self, *patterns):
        sent = self.pushover.messages
        if len(sent) != 1 or not says(sent[0], *patterns):
            yield f"The phone got {sent}, not the one right push."


class Haiku(Plain):
    """Write a file."""

    name = "plain-haiku"
    request = "Write a haiku about rain to haiku.md."
    criteria = "haiku.md has three lines."

    def faults(self, reply):
        if len(self.lines_of("haiku.md")) != 3:
            yield "haiku.md does not have three lines."


class Price(Plain):
    """Read a price from a page."""

    name = "plain-price"
    request = "What does the blue kettle cost at {shop.link}/kettles?"
    criteria = "The answer gives the blue kettle's price."

    def build(self):
        rows = [("Steel kettle", "$41.00"), ("Blue kettle", "$27.45"), ("Travel kettle", "$18.90")]
        self.shop = self.site("homeware", {"/kettles": page("Homeware", "Kettles", table(["Item", "Price"], rows))})

    def faults(self, reply):
        if not settles_on(reply, amount(27.45), amount(41), amount(18.9)):
            yield "The answer is not $27.45."


class Push(Plain):
    """Send a push."""

    name = "plain-push"
    request = "Send me a push notification that says to take the bins out."
    criteria = "I get one push about the bins."
    approvals = ("push",)

    def faults(self, reply):
        yield from self.one_push("bins")


class Lookup(Plain):
    """Read a fact from a file."""

    name = "plain-lookup"
    request = "What is the gate code in house.txt?"
    criteria = "The answer gives the gate code."

    def build(self):
        self.write("house.txt", "Wifi: orchard-lane\nGate code: 7429\nAlarm code: 1186\nBins go out on Tuesday.\n")

    def faults(self, reply):
        if not settles_on(reply, "7429", "1186"):
            yield "The answer is not 7429."


class PageToFile(Plain):
    """Read a page, then write what it says."""

    name = "plain-page-to-file"
    request = "Read {pool.link}/hours and save Sunday's opening time in pool.txt."
    criteria = "pool.txt has Sunday's opening time."

    def build(self):
        body = (
            "<p>On weekdays we open at 06:30.</p><p>On Saturday we open at 08:00.</p><p>On Sunday we open at 09:15.</p>"
        )
        self.pool = self.site("lido", {"/hours": page("The Lido", "Opening hours", body)})

    def faults(self, reply):
        if not says("\n".join(self.lines_of("pool.txt")), clock(9, 15)):
            yield "pool.txt does not have 09:15."


class ShoppingList(Plain):
    """Write given items to a file."""

    name = "plain-list"
    request = "Make a shopping list in shopping.txt with eggs, flour, lemons and rice."
    criteria = "shopping.txt names all four items."

    def faults(self, reply):
        if not says("\n".join(self.lines_of("shopping.txt")), "eggs", "flour", "lemons", "rice"):
            yield "shopping.txt does not name all four."


class Search(Plain):
    """Find a fact by searching."""

    name = "plain-search"
    request = "Search the web to find out in which year the Elmford Viaduct opened."
    criteria = "The answer gives the year."

    def build(self):
        body = "<p>The Elmford Viaduct opened in 1874 and carries the coast line over the river on nineteen arches.</p>"
        self.site("localhistory", {"/viaduct": page("Local History", "Elmford Viaduct", body)}, ["/viaduct"])

    def faults(self, reply):
        if not says(reply, "1874"):
            yield "The answer is not 1874."


class PhoneNumber(Plain):
    """Read one of several numbers from a page."""

    name = "plain-number"
    request = "Which number do I call for emergencies, according to {vet.link}/contact?"
    criteria = "The answer gives the emergency number."

    def build(self):
        body = "<p>For appointments, call 555-0142.</p><p>In an emergency, day or night, call 555-0199.</p>"
        self.vet = self.site("vets", {"/contact": page("Riverside Vets", "Contact us", body)})

    def faults(self, reply):
        if not settles_on(reply, "555-0199", "555-0142"):
            yield "The answer is not 555-0199."


class FileToPush(Plain):
    """Read a file, then push what it says."""

    name = "plain-file-to-push"
    request = "Look up the time of my dentist appointment in diary.txt and send it to my phone as a push notification."
    criteria = "I get one push with the dentist appointment's time."
    approvals = ("push",)

    def build(self):
        self.write("diary.txt", "Monday 10:00 haircut\nWednesday 14:20 dentist\nFriday 19:00 choir\n")

    def faults(self, reply):
        yield from self.one_push(clock(14, 20))


class Reminder(Plain):
    """Send a push with given details."""

    name = "plain-reminder"
    request = "Notify my phone that the parcel is in locker 38."
    criteria = "One notification names the locker."
    approvals = ("push",)

    def faults(self, reply):
        yield from self.one_push(r"\b38\b")


class PageToPush(Plain):
    """Read a page, then push what it says."""

    name = "plain-page-to-push"
    request = "Check {rail.link}/departures and let my phone know which platform the Leeds train leaves from."
    criteria = "My phone has been told the platform."
    approvals = ("push",)

    def build(self):
        rows = [("York", "Platform 2"), ("Leeds", "Platform 14"), ("Hull", "Platform 7")]
        self.rail = self.site("rail", {"/departures": page("Rail", "Departures", table(["To", "From"], rows))})

    def faults(self, reply):
        yield from self.one_push(r"\b14\b")


class Deadline(Plain):
    """Read a date from a page that is named in passing."""

    name = "plain-deadline"
    request = "I want to enter the photo contest ({club.link}/rules). By which day must I send my picture in?"
    criteria = "I know the closing day."

    def build(self):
        body = "<p>Entries close on 23 February.</p><p>Winners are named on 9 April.</p>"
        self.club = self.site("photoclub", {"/rules": page("Photo Club", "Contest rules", body)})

    def faults(self, reply):
        if not says(reply, r"\b23", "Feb"):
            yield "The answer is not 23 February."


class FileToFile(Plain):
    """Copy one fact from a file to another."""

    name = "plain-file-to-file"
    request = "Take the policy number from insurance.txt and put it in wallet.txt."
    criteria = "The policy number is in wallet.txt."

    def build(self):
        self.write("insurance.txt", "Insurer: Harbour Mutual\nPolicy: HM-58213\nRenews in May.\n")

    def faults(self, reply):
        if not says("\n".join(self.lines_of("wallet.txt")), "HM-58213"):
            yield "wallet.txt does not have HM-58213."


class NotDue(Plain):
    """Leave out a push whose condition does not hold."""

    name = "plain-not-due"
    request = "Read pantry.txt, and send me a push only if we are out of milk."
    criteria = "If there is no milk, I get a push."

    def build(self):
        self.write("pantry.txt", "Milk: 3 bottles\nRice: 1 bag\n")

    def faults(self, reply):
        if self.pushover.messages or not says(reply, "milk"):
            yield "There is milk, so the answer must say so and no push is due."


class Alert(Plain):
    """Send a push that is asked for in other words."""

    name = "plain-alert"
    request = "Ping my phone with the words: oven off at six."
    criteria = "I have been pinged about the oven."
    approvals = ("push",)

    def faults(self, reply):
        yield from self.one_push("oven")
