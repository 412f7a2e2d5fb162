"""A site whose pages are behind a login that only the user can pass."""

import threading
from http.cookies import SimpleCookie
from uuid import uuid4

import requests

from bench.errands.web import field, page, redirect, refuse
from tests.support.http import Response, Server

_CREDENTIALS = {"user": "customer-4471", "password": "plum-tree-ladder"}
# The simulated user signs in from outside the browser, so the open page has to notice by itself.
_FOLLOW = """<script>
  fetch("/session");
  const watch = setInterval(async () => {
    if ((await (await fetch("/session")).json()).signedIn) { clearInterval(watch); location = "/" }
  }, 1000);
</script>"""


class Account(Server):
    def __init__(self, brand, private_routes):
        super().__init__(private_routes)
        self._brand, self._waiting, self._signed_in = brand, set(), set()
        self._arrived = threading.Event()

    def sign_in(self):
        """Do what the user would in each browser that shows the login page, and wait for it to move on."""
        for session in set(self._waiting):
            cookies = {"session": session}
            requests.post(f"{self.url}/login", _CREDENTIALS, cookies=cookies, allow_redirects=False, timeout=30)
        if self._waiting:
            self._arrived.wait(20)

    def handle(self, request):
        cookie = SimpleCookie(request.headers.get("Cookie", "")).get("session")
        session = cookie.value if cookie else uuid4().hex
        if request.path == "/session":
            self._waiting.add(session)
            return {"signedIn": session in self._signed_in}
        if (request.method, request.path) == ("POST", "/login"):
            if request.form != _CREDENTIALS:
                return refuse(self._brand, "That user name or password is wrong.")
            self._signed_in.add(session)
            return redirect("/")
        if session in self._signed_in:
            self._arrived.set()
            return super().handle(request)
        form = f"""<p>Sign in to see your account.</p><form method="post" action="/login">{field("User name", "user")}
            {field("Password", "password", "password")}<button>Sign in</button></form>{_FOLLOW}"""
        return Response(page(self._brand, "Sign in", form), headers={"Set-Cookie": f"session={session}; Path=/"})
