"""Search, Wikipedia, push and human help, and the toolbox that puts them beside the other tools.

`search`, `wikipedia_lookup` and `send_push_notification` work in any `create_agent`.
"""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from datetime import date
from typing import Any, Literal

import requests
from langchain_core.tools import BaseTool, ToolException, tool

from sidekick_core.abilities import Ability, Outbound, result
from sidekick_core.browser.actions.tools import BROWSER
from sidekick_core.browser.session import Browser
from sidekick_core.calendar.tools import calendar_abilities
from sidekick_core.conversation.events import Approval, Args, Effect, Source
from sidekick_core.errors import SidekickError
from sidekick_core.mail.tools import mail_abilities
from sidekick_core.net.http import request
from sidekick_core.net.notifications import as_sent, notify
from sidekick_core.settings import Settings
from sidekick_core.tools.encyclopedia import look_up
from sidekick_core.tools.errands import schedule_ability
from sidekick_core.tools.files.abilities import file_abilities
from sidekick_core.tools.files.paperwork import paperwork_abilities
from sidekick_core.tools.memory import memory_ability
from sidekick_core.tools.page_reader import page_reader_ability
from sidekick_core.tools.python import python_ability
from sidekick_core.tools.recall import recall_ability
from sidekick_core.tools.servers.abilities import UserServers, ability_for, is_marked_safe
from sidekick_core.tools.skills import skill_abilities
from sidekick_core.workspace.sandbox import Sandbox

TIMEOUT = 20
Hit = dict[str, Any]


# Search


def _ask_serper(query: str, recent: str, settings: Settings) -> requests.Response:
    url = settings.get("SERPER_BASE_URL", "https://google.serper.dev").rstrip("/") + "/search"
    body = {"q": query} | ({"tbs": f"qdr:{recent[0]}"} if recent else {})
    try:
        return request("POST", url, json=body, headers={"X-API-KEY": settings.get("SERPER_API_KEY")}, seconds=TIMEOUT)
    except (requests.RequestException, UnicodeError) as error:
        raise ToolException("The search service could not be reached. Try again, or read a known page.") from error


def _serper(query: str, recent: str, settings: Settings) -> list[Hit]:
    response = _ask_serper(query, recent, settings)
    if response.status_code == 429:  # a parallel batch can outrun the allowance for one second
        time.sleep(1)
        response = _ask_serper(query, recent, settings)
    if response.status_code == 400 and "pattern not allowed" in response.text:
        response = _ask_serper(re.sub(r'\b\w+:(?=\S)|"', "", query), recent, settings)
    if response.status_code in (401, 403):
        raise ToolException("Serper refused the key, so search is unavailable. SERPER_API_KEY needs checking.")
    if response.status_code == 400 and "credits" in response.text:
        raise ToolException("The Serper account has no credits left. It needs topping up, or SERPER_API_KEY removing.")
    if not response.ok:
        raise ToolException(f"The search service failed (HTTP {response.status_code}). Try again shortly.")
    found = response.json()
    answer, graph = found.get("answerBox", {}), found.get("knowledgeGraph", {})
    boxes = [
        {**answer, "snippet": answer.get("answer") or answer.get("snippet")},
        {"title": graph.get("title"), "link": graph.get("website"), "snippet": graph.get("description")},
    ]
    return [*(box for box in boxes if box["snippet"]), *found.get("organic", [])]


def _keyless_search(query: str, recent: str) -> list[Hit]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        found = DDGS(timeout=10).text(
            query, timelimit=recent[:1] or None, max_results=8, backend="duckduckgo,brave,mojeek"
        )
    except DDGSException as error:
        raise ToolException(
            "The keyless search found nothing, or was blocked. Try other words; a SERPER_API_KEY makes it dependable."
        ) from error
    return [{"title": hit.get("title"), "link": hit.get("href"), "snippet": hit.get("body")} for hit in found]


def _find(query: str, recent: str = "") -> list[Hit]:
    settings = Settings.current()
    return _serper(query, recent, settings) if settings.get("SERPER_API_KEY") else _keyless_search(query, recent)


@tool("web_search", response_format="content_and_artifact")
def search(query: str, recent: Literal["", "day", "week", "month", "year"] = "") -> tuple[str, Args]:
    """Search the web. Gives titles, links, dates and snippets."""
    if not query.strip():
        raise ToolException("Give some words to search for.")
    hits = [
        "\n".join(str(hit[key]) for key in ("title", "link", "date", "snippet") if hit.get(key))
        for hit in _find(query, recent)
    ]
    if not hits:
        return result("No results. Try other words.")
    today = str(date.today())
    return result("\n\n".join([f"Retrieved {today}", *hits]), retrieved=today)


def check_search() -> str:
    try:
        _find("weather")
    except ToolException as error:
        raise SidekickError(str(error)) from error
    return "Serper answers." if Settings.current().get("SERPER_API_KEY") else "Keyless search answers."


# Wikipedia


@tool(response_format="content_and_artifact")
def wikipedia_lookup(query: str) -> tuple[str, Args]:
    """The introduction of the best Wikipedia article, with its link."""
    article = look_up(query)
    others = f"\n\nOther articles: {'; '.join(article.others)}" if article.others else ""
    today, source = str(date.today()), Source(location=article.url, title=article.title)
    text = f"{article.title}\n{article.url} (retrieved {today}; fetch_page reads the rest and its tables)"
    return result(f"{text}\n\n{article.summary}{others}", sources=[source], retrieved=today)


# Push


def push(text: str) -> str:
    """Send a notification, and return its text as sent."""
    try:
        return notify(text)
    except SidekickError as error:
        raise ToolException(str(error)) from error


@tool
def send_push_notification(text: str) -> str:
    """Send a short plain-text notification to the user's phone."""
    return f"Sent to the user's phone: {push(text)}"


async def _push_card(args: Args) -> Approval:
    text = as_sent(args["text"])
    return Approval(
        kind="push",
        title="Send this to your phone?",
        details=[("Message", text)],
        decisions=["approve", "edit", "reject"],
        args={"text": text},
        editable=["text"],
    )


# Human help


@tool
def request_human_help(instructions: str) -> str:
    """Have the user do a login, captcha or code in the browser. Batch browser_snapshot after it."""
    return "The user says that it is done. Look at the page again before you go on."


async def _help_card(args: Args) -> Approval:
    return Approval(kind="help", title="Sidekick needs a hand", details=[("What to do", args["instructions"])])


# In a plain agent too, a failure goes back to the model instead of ending the run.
search.handle_tool_error = wikipedia_lookup.handle_tool_error = send_push_notification.handle_tool_error = True


def _searching(tool: BaseTool, wording: str) -> Ability:
    return Ability(
        tool,
        lambda args: wording.format(args.get("query", "")),
        outbound=lambda args: Outbound("", typed=args["query"]),
        reads=True,
        public=True,
        parallel=True,
    )


_ABILITIES = [
    _searching(search, "Searching the web for “{}”"),
    _searching(wikipedia_lookup, "Looking up “{}” on Wikipedia"),
    Ability(
        send_push_notification,
        lambda _: "Sending a notification to your phone",
        _push_card,
        reveals=("text",),
        acts=True,
        effect=lambda args: Effect(kind="push", action="send", content=str(args.get("text", "")).strip()),
    ),
    Ability(request_human_help, lambda _: "Asking for your help", _help_card, lane="browser", group=BROWSER),
]


class Toolbox:
    """One conversation's tools, with the browser and the MCP sessions behind them."""

    def __init__(
        self,
        own_tools: Sequence[BaseTool],
        report: Callable[[str], None],
        granted: Callable[[str], str],
        conversation: str = "",
    ) -> None:
        self._own_tools, self._conversation = own_tools, conversation
        self._sandbox = Sandbox.current()
        self._user_servers = UserServers(report)
        self._reported: set[str] = set()
        self.browser = Browser(self._sandbox, report, granted)

    async def abilities(self) -> list[Ability]:
        abilities = [
            *_ABILITIES,
            page_reader_ability(),
            *file_abilities(self._sandbox),
            *paperwork_abilities(self._sandbox),
            python_ability(self._sandbox),
            *self.browser.abilities(),
            *mail_abilities(self._sandbox),
            *calendar_abilities(self._sandbox),
            memory_ability(),
            schedule_ability(),
            *skill_abilities(),
            recall_ability(self._conversation),
            *await self._user_servers.abilities(),
        ]
        names = [own.name for own in self._own_tools]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise SidekickError(f"Two of your tools are named {', '.join(twice)}. Give one another name.")
        own = [ability_for(tool, safe=is_marked_safe(tool)) for tool in self._own_tools]
        return [*(ability for ability in abilities if ability.tool.name not in names), *own]

    @property
    def has_changed(self) -> bool:
        return self._user_servers.have_changed

    def new_problems(self) -> list[str]:
        problems = [problem for problem in self._user_servers.problems if problem not in self._reported]
        self._reported.update(problems)
        return problems

    async def close(self) -> None:
        await asyncio.gather(self.browser.close(), self._user_servers.close())


async def try_models(settings: Settings) -> str:
    """Try the worker's and the evaluator's model on the real tools. A fault raises `SidekickError`."""
    from sidekick_core.agent import trial

    toolbox = Toolbox([], lambda _: None, lambda _: "")
    try:
        return await trial.try_models(settings, await toolbox.abilities())
    finally:
        await toolbox.close()
