"""Drafts success criteria from a request, for the user to edit."""

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage

from sidekick_core.errors import SidekickError
from sidekick_core.models.replies import final_text
from sidekick_core.prompts import prompt
from sidekick_core.verdict.wording import criteria_lines


async def suggest_criteria(request: str, model: BaseChatModel) -> str:
    """One criterion a line. The request must already be masked."""
    if not request.strip():
        raise SidekickError("Write the request first, and the criteria will be drafted from it.")
    reply = await model.ainvoke([SystemMessage(prompt("suggest")), HumanMessage(request)])
    lines = [line for line in criteria_lines(final_text(reply)) if not line.endswith(":")]
    if not lines:
        raise SidekickError("The model suggested no criteria. Try again, or write your own.")
    return "\n".join(lines)
