"""Stand-ins for Serper, Pushover and Wikipedia, with their refusals."""

import re

from tests.support.http import Response, Server


class Serper(Server):
    KEY = "serper-test-key-0123456789"

    def __init__(self):
        super().__init__()
        self.credits = 2500
        self.queries = []
        self.results = []  # dicts with title, link, snippet and date, or a function of the query
        self.environment = {"SERPER_API_KEY": self.KEY, "SERPER_BASE_URL": self.url}

    def handle(self, request):
        if (request.method, request.path) != ("POST", "/search"):
            return self._refuse(404, "Not found")
        if request.headers.get("X-API-KEY") != self.KEY:
            return self._refuse(403, "Unauthorized.")
        if self.credits <= 0:
            return self._refuse(400, "Not enough credits")
        query = request.json["q"]
        if "num" in request.json or re.search(r'site:|"', query):
            return self._refuse(400, "Query pattern not allowed for free accounts")
        self.credits -= 1
        self.queries.append(query)
        hits = self.results(query) if callable(self.results) else self.results
        return {"searchParameters": request.json, "organic": [{**hit, "position": n} for n, hit in enumerate(hits, 1)]}

    @staticmethod
    def _refuse(status, message):
        return Response({"message": message, "statusCode": status}, status)


class Pushover(Server):
    USER, TOKEN = "u" * 15 + "1" * 15, "a" * 15 + "2" * 15

    def __init__(self):
        super().__init__()
        self.messages = []
        self.allowance = 10_000
        self.on_message = lambda: None  # runs after a message is accepted and before the answer
        self.environment = {"PUSHOVER_USER": self.USER, "PUSHOVER_TOKEN": self.TOKEN, "PUSHOVER_BASE_URL": self.url}

    def handle(self, request):
        form = request.form
        for name, expected in (("token", self.TOKEN), ("user", self.USER)):
            if form.get(name) != expected:
                return Response({name: "invalid", "errors": [f"{name} is invalid"], "status": 0}, 400)
        if request.path == "/1/messages.json":
            if not 0 < len(form.get("message", "")) <= 1024:
                return Response({"message": "invalid", "errors": ["message is blank or too long"], "status": 0}, 400)
            if len(self.messages) >= self.allowance:
                return Response({"errors": ["over the monthly limit"], "status": 0}, 429)
            self.messages.append(form["message"])
            self.on_message()
        elif request.path != "/1/users/validate.json":
            return Response("Not found", 404)
        return {"status": 1, "request": f"request-{len(self.received)}"}


class Wikipedia(Server):
    def __init__(self):
        super().__init__()
        self.articles = {}  # title to its introduction, or to a list of titles for a disambiguation page
        self.throttled = False
        self.environment = {"WIKIPEDIA_API_URL": f"{self.url}/w/api.php"}

    def handle(self, request):
        if request.headers.get("User-Agent", "").startswith(("wikipedia (", "python-requests")):
            return Response("<html>Please set a user agent.</html>", 403)
        if self.throttled:
            return Response("<html>Too many requests.</html>", 429, {"Retry-After": 30})
        query = request.query
        if words := query.get("srsearch", "").lower().split():
            titles = [title for title in self.articles if all(word in title.lower() for word in words)]
            return {"query": {"searchinfo": {"suggestion": "something else"}, "search": [{"title": t} for t in titles]}}
        title = query.get("titles") or list(self.articles)[int(query["pageids"])]
        if title not in self.articles:
            return {"query": {"pages": {"-1": {"title": title, "missing": ""}}}}
        article = self.articles[title]
        page = {"title": title, "fullurl": f"https://en.wikipedia.org/wiki/{title.replace(' ', '_')}"}
        if isinstance(article, list):
            page["pageprops"] = {"disambiguation": ""}
            page["revisions"] = [{"*": "".join(f"<li><a>{option}</a></li>" for option in article)}]
        elif query["prop"] == "extracts":
            page["extract"] = article
        return {"query": {"pages": {str(list(self.articles).index(title)): page}}}
