"""`read_result`: an earlier result that was cut or cleared, from the journal."""

from langchain_core.tools import StructuredTool, ToolException

from sidekick_core.abilities import Ability, Group, result
from sidekick_core.conversation.events import Args
from sidekick_core.conversation.journal import Journal
from sidekick_core.documents.passages import excerpt

RESULTS = Group("results", "")  # it comes with the first note that names it


def results_ability(journal: Journal) -> Ability:
    def read_result(number: int, find: str = "", part: int = 1) -> tuple[str, Args]:
        """Read a result that was cut or cleared, with no new call. find: only matching passages."""
        step = next((step for step in list(journal.view.steps.values()) if step.place == number), None)
        if not step or not step.outcome:
            raise ToolException(f"There is no result {number}.")
        text = excerpt(journal.whole_result(step), find=find, part=part)
        return result(text, sources=step.facts.sources, private=bool(step.facts.private))

    tool = StructuredTool.from_function(read_result, response_format="content_and_artifact")
    return Ability(tool, lambda _: "Looking back at an earlier result", reads=True, parallel=True, group=RESULTS)
