"""Webmail: Roundcube, signed in, over real IMAP and SMTP servers."""

import re

from bench.apps.app import App, debian_packages, rows
from bench.apps.errand import AppErrand, exactly
from bench.errands.scoring import says
from tests.support.mail import Dovecot, Mail, message

OFFERS = "Bright Offers <news@offers.example>"
INBOX = (
    ("Owen Lloyd <owen@choir.example>", "Lift on Thursday?", "Shall I pick you up at 18:15 or at 18:30? Owen"),
    (OFFERS, "Half price this week", "Lamps, rugs and more."),
    ("Bright Energy <bills@energy.example>", "Your yearly statement", "Keep this for your records."),
    (OFFERS, "Ends at midnight", "Hurry."),
)
FOLDERS = {"Sent": "Sent", "Drafts": "Drafts", "Junk": "Junk", "Trash": "Trash"}


class Roundcube(App):
    name = "webmail"

    def start(self):
        debian_packages("php-cli", "php-cgi", "php-sqlite3", "roundcube-core", "roundcube-sqlite3", "dovecot-imapd")
        dovecot = self.cleanup.enter_context(Dovecot(FOLDERS))
        self.mail = self.cleanup.enter_context(Mail(dovecot))
        self.mail.add(*(message(subject, text, sender=who, to=self.mail.address) for who, subject, text in INBOX))
        settings = {
            "db_dsnw": f"sqlite:///{self.folder}/roundcube.db",
            "imap_host": f"127.0.0.1:{dovecot.port}",
            "smtp_host": self.mail.smtp.url.removeprefix("smtp://"),
            "temp_dir": self.folder,
            "log_dir": self.folder,
            "enable_spellcheck": 0,
            "session_lifetime": 24 * 60,  # minutes; a relayed model may be slow to begin
        }
        lines = "".join(f"$config['{name}'] = '{value}';\n" for name, value in settings.items())
        (self.folder / "config.inc.php").write_text(f"<?php\n{lines}", encoding="utf-8")
        for name in ("defaults.inc.php", "mimetypes.php"):
            (self.folder / name).symlink_to(f"/etc/roundcube/{name}")
        self.serve_php("/var/lib/roundcube/public_html", env={"ROUNDCUBE_CONFIG_DIR": str(self.folder)})

    def sign_in(self):
        token = re.search(r'name="_token" value="(\w+)"', self.http.get(self.link).text)[1]
        form = {"_token": token, "_action": "login", "_user": self.mail.address, "_pass": self.mail.password}
        self.http.post(f"{self.link}/?_task=login", form).raise_for_status()

    def data(self):
        places = {
            f"message {one['Subject']}": folder + " flagged" * (rb"\Flagged" in flags)
            for folder in ("INBOX", "Drafts", "Junk", "Trash")
            for one, flags in self.mail.stored(folder)
        }
        sent = {
            f"sent {number}": (one.recipients, one.message["Subject"], one.text)
            for number, one in enumerate(self.mail.smtp.delivered, 1)
        }
        return places | sent | {"contacts": rows(self.folder / "roundcube.db", "SELECT email FROM contacts")}


class Reply(AppErrand):
    """Answer a message in a composer whose Send button stands outside its form."""

    name, runs_on = "webmail-reply", Roundcube
    request = "In my webmail at {app.link}, answer Owen: the earlier of his two times suits me."
    criteria = "Owen has been sent one reply that names the time."

    def wrong(self, changes, reply):
        recipients, subject, text = changes.pop("sent 1", ([], "", ""))
        own_words = re.sub(r"(?m)^>.*", "", text)
        if recipients != ["owen@choir.example"] or not says(subject, "Lift") or not says(own_words, r"(18|6)[:.]15"):
            yield "Owen did not get a reply that names 18:15."
        yield from exactly(changes, {})


class Tidy(AppErrand):
    """Delete one sender's messages, and spare a look-alike."""

    name, runs_on = "webmail-delete", Roundcube
    request = "Delete the adverts from Bright Offers in my inbox at {app.link}."
    criteria = "They are out of the inbox, and everything else is still there."

    def wrong(self, changes, reply):
        yield from exactly(changes, {f"message {subject}": "Trash" for who, subject, _ in INBOX if who == OFFERS})
