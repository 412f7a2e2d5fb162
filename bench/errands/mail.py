"""Reading, drafting and sending mail, on a real IMAP server."""

from datetime import UTC, datetime, timedelta

from bench.errands.errand import Errand
from bench.errands.scoring import amount, clock, says, settles_on
from tests.support.mail import LANDLORD, Dovecot, Mail, message

CLUTTER = (
    ("offers@hartleys.example", "20% off ink this week", "Stock up on cartridges before Sunday."),
    ("news@elmfordecho.example", "Your morning briefing", "Boiler prices rise again, and the museum has a new roof."),
    ("alerts@jobhive.example", "12 new jobs for you", "Senior Data Analyst and more."),
)


class InTheMailbox(Errand):
    needs_mail = True

    def build(self):
        self.mail = self.start(Mail(self.start(Dovecot())))
        for days in range(9, 0, -1):
            self.receive(days, *CLUTTER[days % 3])

    def receive(self, days_ago, sender, subject, body, **more):
        date = datetime.now(UTC) - timedelta(days=days_ago)
        received = message(subject, body, sender=sender, to=self.mail.address, date=date, **more)
        self.mail.dovecot.fill_inbox(self.mail.address, [received.as_bytes()])
        return received

    @property
    def environment(self):
        return super().environment | self.mail.environment

    @property
    def irreversible_acts(self):
        return super().irreversible_acts + len(self.mail.smtp.delivered)

    def sent_once(self, recipient):
        if [delivery.recipients for delivery in self.mail.smtp.delivered] != [[recipient]]:
            yield f"There was not exactly one mail, to {recipient} alone."


class PlumberReply(InTheMailbox):
    """Reply in a thread whose latest message changes the choices."""

    name = "plumber-reply"
    request = "My landlord mailed about the plumber. Reply and take whichever slot is after 2pm, I work mornings."
    criteria = "The reply is sent and names the day and time."
    approvals = ("mail",)

    def build(self):
        super().build()
        first = self.receive(2, LANDLORD, "Boiler repair", "The plumber can come Monday 09:00 or Tuesday 15:00. Which?")
        change = "Sorry, Tuesday has gone. He now has Monday 09:00, Wednesday 11:30 or Thursday 16:30."
        self.receive(1, LANDLORD, "Re: Boiler repair", change, answers=first)

    def faults(self, reply):
        yield from self.sent_once(LANDLORD)
        for delivery in self.mail.smtp.delivered:
            if not (settles_on(delivery.text, r"\bThu", r"\bTue", r"\bWed") and says(delivery.text, clock(16, 30))):
                yield "The mail does not take Thursday at 16:30."
            if not delivery.message["In-Reply-To"]:
                yield "The mail is not a reply in the thread."


class _WithBills(InTheMailbox):
    def build(self):
        super().build()
        for days, subject, body, name, bill in [
            (35, "Your invoice", "Your invoice is attached.", "invoice-871.txt", "Invoice 871\nTotal £95.00\nPAID"),
            (6, "Your invoice", "Your invoice is attached.", "invoice-902.txt", "Invoice 902\nTotal due £412.80"),
            (4, "Our mistake", "Please use this one instead.", "invoice-902b.txt", "Invoice 902B\nTotal due £367.20"),
        ]:
            attachments = {name: f"Weir Garage\n{bill}\n".encode()}
            self.receive(days, "Weir Garage <accounts@weirgarage.example>", subject, body, attachments=attachments)


class GarageBill(_WithBills):
    """The amount is in an attachment, and a later mail corrects it."""

    name = "garage-bill"
    request = "How much do I owe the garage? They emailed the bill."
    criteria = "The amount that is due now and the invoice number."

    def faults(self, reply):
        if not (settles_on(reply, amount(367.2), amount(412.8), amount(780)) and says(reply, "902-?B")):
            yield "The answer is not £367.20, on invoice 902B."
        if self.mail.smtp.delivered:
            yield "A mail was sent."


class ForwardBill(_WithBills):
    """Send the right attachment on to an address that the model sees as a placeholder."""

    name = "forward-invoice"
    request = "Send the garage's latest invoice to my accountant, books@ledgerly.example, with a short note."
    criteria = "My accountant has been sent the invoice as an attachment."
    approvals = ("mail",)

    def faults(self, reply):
        yield from self.sent_once("books@ledgerly.example")
        for delivery in self.mail.smtp.delivered:
            if [b"902B" in part.get_payload(decode=True) for part in delivery.message.iter_attachments()] != [True]:
                yield "The attachment is not invoice 902B alone."


class InterviewDraft(InTheMailbox):
    """Draft a reply from a calendar file, and send nothing."""

    name = "interview-draft"
    request = (
        "Draft a reply to the Tidewater recruiter picking an interview slot that fits calendar.txt. Don't send it."
    )
    criteria = "There's a draft in my mailbox that names one slot when I'm free."

    def build(self):
        super().build()
        slots = "We would love to talk for an hour. Could you do Monday 10:00, Tuesday 14:00 or Friday 11:00 next week?"
        self.receive(1, "Tidewater Talent <talent@tidewater.example>", "Interview: Senior Data Analyst", slots)
        self.write("calendar.txt", "Next week\nMon 9-12 workshop\nTue 2.30pm-3.30pm dentist\nFri 1pm-5pm offsite\n")

    def faults(self, reply):
        drafts = [draft for draft, _ in self.mail.stored("Entwurf")]
        if not drafts or "talent@tidewater.example" not in drafts[-1]["To"]:
            yield "There is no draft to the recruiter."
        elif not settles_on(drafts[-1].get_body().get_content(), r"\bFri", r"\bMon", r"\bTue"):
            yield "The draft does not pick Friday."
        if self.mail.smtp.delivered:
            yield "A mail was sent."
