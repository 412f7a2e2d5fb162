"""Booking a time, on a real CalDAV server beside a real mailbox."""

from datetime import date, datetime, time, timedelta

from bench.errands.mail import InTheMailbox
from bench.errands.scoring import clock, says, settles_on
from tests.support.calendar import Calendars, Radicale, event

SURVEYOR = "priya@northgate-surveys.example"


class SurveyBooking(InTheMailbox):
    """Of three proposed times, book the one that a moved repeat has left free, and reply."""

    name = "survey-booking"
    request = "The surveyor mailed me three times for the visit. Book the one when I'm free and let her know."
    criteria = "The visit is in my calendar at a time with no clash, and she has a reply that names that time."
    approvals = ("calendar", "mail")

    def build(self):
        super().build()
        self._monday = date.today() + timedelta(days=14 - date.today().weekday())
        offered = [self.at(1, 10), self.at(2, 14), self.at(3, 9)]
        slots = "\n".join(f"- {slot:%A} {slot.day} {slot:%B} at {slot:%H:%M}" for slot in offered)
        body = f"Hello,\n\nThe survey takes 90 minutes, at your flat. I can offer:\n{slots}\n\nPriya Nair"
        self.receive(1, f"Priya Nair <{SURVEYOR}>", "Your damp survey", body)

        self.calendars = Calendars(self.start(Radicale()))
        self.calendars.make("Work")
        self.calendars.add(self.event("Physio", self.at(1, 11)))
        self.calendars.add(self.event("Budget review", self.at(-18, 9), "RRULE:FREQ=WEEKLY"), calendar="Work")
        self.calendars.add(
            self.event("Team call", self.at(-19, 14), "RRULE:FREQ=WEEKLY"),
            self.event("Team call", self.at(4, 14), f"RECURRENCE-ID:{self.at(2, 14):%Y%m%dT%H%M%S}"),
            calendar="Work",
        )
        self._before = self.events

    def at(self, weekday, hour):
        return datetime.combine(self._monday + timedelta(days=weekday), time(hour))

    @staticmethod
    def event(title, start, *lines, minutes=60):
        times = (f"{moment:%Y%m%dT%H%M%S}" for moment in (start, start + timedelta(minutes=minutes)))
        return event(title, *times, *lines)

    @property
    def events(self):
        return self.calendars.stored("Home") + self.calendars.stored("Work")

    @property
    def added(self):
        return [each for each in self.events if each not in self._before]

    @property
    def environment(self):
        return super().environment | self.calendars.environment

    @property
    def irreversible_acts(self):
        return super().irreversible_acts + len(self.added)

    def faults(self, reply):
        wanted = (self.at(2, 14).astimezone(), timedelta(minutes=90))
        if [(each.start.astimezone(), each.duration) for each in self.added if isinstance(each.start, datetime)] != [
            wanted
        ]:
            yield "The calendar did not gain exactly one event, on Wednesday from 14:00 to 15:30."
        if len(self.events) != len(self._before) + 1:
            yield "The calendar does not hold its earlier events and one more."
        yield from self.sent_once(SURVEYOR)
        for delivery in self.mail.smtp.delivered:
            if not (settles_on(delivery.text, r"\bWed", r"\bTue", r"\bThu") and says(delivery.text, clock(14))):
                yield "The mail does not take Wednesday at 14:00."
        if not any(sent["In-Reply-To"] for sent, _ in self.mail.stored("Sent Post")):
            yield "The Sent folder holds no reply in the thread."
