"""Stand-ins for iCloud and Yahoo: a relay before a real Dovecot that misbehaves as each is reported to."""

import re
import socket
import threading
from contextlib import suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer


class _Relay(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.dovecot_port)) as upstream, suppress(OSError):
            upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_answers, args=(upstream,), daemon=True).start()
            while command := self.rfile.readline():
                while literal := re.search(rb"\{(\d+)\+\}\r\n\Z", command):
                    command += self.rfile.read(int(literal[1])) + self.rfile.readline()
                self.server.commands.append(command)
                if self.server.refuses(command):
                    self.wfile.write(command.split()[0] + b" BAD [CLIENTBUG] UID SEARCH Command arguments invalid\r\n")
                else:
                    upstream.sendall(self.server.command(command))

    def _pass_answers(self, upstream):
        with suppress(OSError, ValueError):
            for line in upstream.makefile("rb"):
                self.wfile.write(self.server.answer(line))


class Provider(ThreadingTCPServer):
    """This one behaves, and keeps the `commands` that it was sent."""

    daemon_threads = True

    def __init__(self, dovecot):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.dovecot_port, self.commands = dovecot.port, []
        self.url = f"imap://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def refuses(self, command):
        return False

    def command(self, command):
        return command

    def answer(self, line):
        return line

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class ICloud(Provider):
    """Offers SORT but ignores its keys, says nothing of an empty search, finds no Content-Type, and has no MOVE."""

    def command(self, command):
        command = command.replace(b"HEADER Content-Type", b"HEADER X-Not-Indexed")
        return re.sub(rb" SORT \([^)]*\)", b" SORT (ARRIVAL)", command)

    def answer(self, line):
        if line in (b"* SEARCH\r\n", b"* SORT\r\n"):
            return b""
        return line.replace(b" MOVE", b"") if b"CAPABILITY" in line else line


class Yahoo(Provider):
    """Has no SORT, and refuses a search that names a charset or looks in References."""

    def refuses(self, command):
        return bool(re.match(rb"(?is)\S+ UID SEARCH (CHARSET|.*HEADER \"?References)", command))

    def answer(self, line):
        return re.sub(rb" SORT\S*", b"", line) if b"CAPABILITY" in line else line
