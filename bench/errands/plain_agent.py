"""The yardstick for a small model: `create_agent` with five tools and a one-line prompt."""

import requests
from bs4 import BeautifulSoup
from langchain.agents import create_agent
from langchain.agents.middleware import ToolErrorMiddleware
from langchain.chat_models import init_chat_model
from langchain_core.tools import tool

from sidekick_core.models.profile import Profile
from sidekick_core.settings import Settings
from sidekick_tools import search, send_push_notification

PROMPT = "You are a helpful assistant. Use the tools to do the user's task."
MOST_STEPS = 24


def _tools(sandbox):
    @tool
    def write_file(path: str, content: str) -> str:
        """Write a text file."""
        (sandbox / path.rpartition("/")[2]).write_text(content, encoding="utf-8")
        return f"Wrote {path}."

    @tool
    def read_file(path: str) -> str:
        """Read a text file."""
        return (sandbox / path.rpartition("/")[2]).read_text(encoding="utf-8")

    @tool
    def fetch_page(url: str) -> str:
        """Read a web page."""
        with requests.Session() as session:
            session.trust_env = False
            return BeautifulSoup(session.get(url, timeout=20).text, "html.parser").get_text(" ", strip=True)

    return [write_file, read_file, fetch_page, search, send_push_notification]


def attempt(errand):
    profile = Profile.of(Settings.load())
    own = {"num_ctx": profile.context_tokens} if profile.provider == "ollama" else {"api_key": profile.key or "none"}
    model = init_chat_model(profile.name, model_provider=profile.provider, base_url=profile.url, **own)
    handed_back = ToolErrorMiddleware(lambda error, _: f"Error: {error}")
    agent = create_agent(model, _tools(errand.sandbox), system_prompt=PROMPT, middleware=[handed_back])
    try:
        asked = {"messages": f"{errand.message}\n\nSuccess criteria: {errand.criteria}"}
        said = [m for m in agent.invoke(asked, {"recursion_limit": MOST_STEPS})["messages"] if m.type == "ai"]
    except Exception as error:
        return {"replies": [""], "steps": [], "calls": None, "failure": str(error)}
    steps = [{"tool": call["name"], "args": call["args"]} for message in said for call in message.tool_calls]
    return {"replies": [said[-1].text], "steps": steps, "calls": len(said), "failure": ""}
