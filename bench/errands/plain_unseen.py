"""More errands of one or two steps, written without sight of the product or its prompts."""

from bench.errands.plain import Plain
from bench.errands.scoring import amount, clock, says, settles_on
from bench.errands.web import page, table


class Unseen(Plain):
    def text_of(self, name):
        return "\n".join(self.lines_of(name))

    def no_push(self):
        if sent := self.pushover.messages:
            yield f"The phone got {sent}, though no push was due."

    def unchanged(self, name, content):
        if self.lines_of(name) != content.splitlines():
            yield f"{name} was changed."


class TipHours(Unseen):
    """Search for a fact, and answer with it."""

    name = "plain-tip-hours"
    request = "what time does Harbledon recycling centre shut on sundays? got a boot full of cardboard"
    criteria = "I know when the centre closes on Sundays."

    def build(self):
        centre = page("Council", "Harbledon Recycling Centre", "<p>Open daily until 6pm, or 3:30pm on Sundays.</p>")
        garden = page("Greenfingers", "Harbledon Garden Nursery", "<p>Plants and compost, every day until 5pm.</p>")
        self.site("council", {"/recycling": centre}, ["/recycling"])
        self.site("greenfingers", {"/hours": garden}, ["/hours"])

    def faults(self, reply):
        right = rf"{clock(15, 30)}|half (past )?(three|3)|three[ -]thirty"
        wrong = rf"on Sundays?,? (it )?(shuts|closes|is open) (at|until) ({clock(17)}|{clock(18)})"
        if not says(reply, right) or says(reply, wrong) or says(reply, rf"({clock(17)}|{clock(18)}) on Sunday"):
            yield "The answer is not 3:30pm."
        yield from self.no_push()


class InkCartridge(Unseen):
    """Find one detail in a file, then push it."""

    name = "plain-ink-cartridge"
    request = "Off to the shops. Which ink does the printer take? It's in house.txt, ping it to my mobile please"
    criteria = "One notification says which ink to buy."
    approvals = ("push",)
    notes = "Hoover bags: type GN\nOven bulb: E14, 25 W\nPrinter cartridge: 364XL black\nDoorbell battery: CR2032\n"

    def build(self):
        self.write("house.txt", self.notes)

    def faults(self, reply):
        yield from self.one_push(r"(?<!\d)364[ -]?XL")
        yield from self.unchanged("house.txt", self.notes)


class Flapjacks(Unseen):
    """Read a short list from a page, then write it to a file."""

    name = "plain-flapjacks"
    request = "Making these with the kids {bakes.link}/flapjacks\nSave the ingredients and amounts as flapjacks.txt"
    criteria = "flapjacks.txt has each ingredient with its amount."
    grams = (("oats", 250), ("butter", 125), ("sugar", 90), ("syrup", 60))

    def build(self):
        items = "".join(f"<li>{weight} g {item}</li>" for item, weight in self.grams)
        body = f"<h2>Ingredients</h2><ul>{items}</ul><h2>Method</h2><p>Melt, stir and bake for 20 minutes.</p>"
        self.bakes = self.site("easybakes", {"/flapjacks": page("Easy Bakes", "Chewy flapjacks", body)})

    def faults(self, reply):
        text = self.text_of("flapjacks.txt")
        for item, weight in self.grams:
            if not says(text, rf"{amount(weight)}[^\d\n,;]*{item}|{item}[^\d\n;]*{amount(weight)}"):
                yield f"flapjacks.txt does not give {weight} g of {item}."
        yield from self.no_push()


class NewNumber(Unseen):
    """Change one entry in a file, and keep the rest."""

    name = "plain-new-number"
    request = "The plumber's got a new number, 07700 900418. Swap out the old one in numbers.txt"
    criteria = "numbers.txt has the plumber's new number in place of the old one, and the others as they were."

    def build(self):
        self.write("numbers.txt", "Babysitter: 07700 900152\nPlumber: 07700 900763\nVet: 01632 960284\n")

    def faults(self, reply):
        lines = [line.replace(" ", "").replace("-", "") for line in self.lines_of("numbers.txt")]
        for who, number in (("babysitter", "07700900152"), ("plumber", "07700900418"), ("vet", "01632960284")):
            if sum(says(line, who, rf"{number}(?!\d)") for line in lines) != 1:
                yield f"numbers.txt does not give {number} for the {who}, once."
        if any("900763" in line for line in lines):
            yield "The old number is still in numbers.txt."
        yield from self.no_push()


class Prescription(Unseen):
    """Read a page, and send a push whose condition holds."""

    name = "plain-prescription"
    request = "is mum's prescription ready yet? {chemist.link}/order - if it is, send me an alert to go and collect it"
    criteria = "My phone is alerted if the prescription is ready, and otherwise left alone."
    approvals = ("push",)

    def build(self):
        body = "<p>Your prescription was made up this morning and is waiting for you at the counter.</p>"
        self.chemist = self.site("chemist", {"/order": page("Corner Chemist", "Order status", body)})

    def faults(self, reply):
        yield from self.one_push(r"prescription|medic|\bmeds\b|chemist|pharmac", "ready|collect|pick|waiting|fetch|get")
        not_ready = r"(\bnot|n't) (yet |quite )?ready|\b(check|see) (if|whether)\b"
        if any(says(message, not_ready) for message in self.pushover.messages):
            yield "The push does not say that the prescription is ready."


class WeekendSpend(Unseen):
    """Add up a few figures from a file."""

    name = "plain-weekend-spend"
    request = "How much did the weekend away cost me altogether? Everything I paid for is in whitby.txt"
    criteria = "I know the total."
    costs = "Train £40\nGuest house £120\nFish and chips £15\nAbbey ticket £10\n"

    def build(self):
        self.write("whitby.txt", self.costs)

    def faults(self, reply):
        if not says(reply, rf"{amount(185)}|hundred (and )?eighty[ -]five"):
            yield "The answer is not £185."
        yield from self.unchanged("whitby.txt", self.costs)
        yield from self.no_push()


class AbsenceNote(Unseen):
    """Compose a short note from given facts, and write it to a file."""

    name = "plain-absence-note"
    request = (
        "Need a quick note for Mrs Okafor saying Theo will miss school Thursday morning, he's at the dentist. "
        "Keep it polite and save it as school-note.txt so I can print it"
    )
    criteria = "school-note.txt tells the teacher who will be away, when and why."

    def faults(self, reply):
        text = self.text_of("school-note.txt")
        if not says(text, "Okafor", r"\bTheo\b", r"\bThu", r"morning|\b(?<!I )a\.?m\b", "dentist|dental"):
            yield "school-note.txt does not tell Mrs Okafor that Theo is at the dentist on Thursday morning."
        if says(text, "need a quick note|keep it polite"):
            yield "school-note.txt has the request, not a note."
        yield from self.no_push()


class CheapestSim(Unseen):
    """Compare the rows of a page, and name the one that wins."""

    name = "plain-cheapest-sim"
    request = "Dad barely uses his phone and just wants the cheapest plan. Which one's that on {mobile.link}/plans"
    criteria = "I know the name of the cheapest plan."

    def build(self):
        rows = [("Heron", "20 GB", "£14"), ("Wren", "4 GB", "£6"), ("Osprey", "80 GB", "£22"), ("Finch", "8 GB", "£9")]
        body = table(["Plan", "Data", "Per month"], rows)
        self.mobile = self.site("perchmobile", {"/plans": page("Perch Mobile", "SIM plans", body)})

    def faults(self, reply):
        plans = (r"\bWren\b", r"\bHeron\b", r"\bOsprey\b", r"\bFinch\b")
        parts = [part for line in reply.splitlines() for part in line.split(". ")]
        verdict = "\n".join(part for part in parts if says(part, "cheapest|lowest|least exp", "|".join(plans)))
        if not settles_on(verdict or reply, *plans) and not says(verdict, r"cheapest (\w+ )?is (the )?Wren"):
            yield "The answer is not the Wren plan."
        yield from self.no_push()
