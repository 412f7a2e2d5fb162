"""Tools and instructions that come in the middle of a conversation are sent there, which keeps OpenAI's cache."""

from typing import Any

Item = dict[str, Any]


class LateTools:
    """Remembers how the last request began, and turns what a later one adds to that into items of the history."""

    def __init__(self) -> None:
        self._tools: list[Item] = []
        self._instructions = ""
        self._added: dict[str, list[Item]] = {}  # by the id of the call whose result they follow
        self._told: list[Item | str] = []  # every tool and paragraph so far

    def placed(self, payload: Item) -> Item:
        tools, (system, *history) = payload["tools"], payload["input"]
        wanted = [*tools, *system["content"].split("\n\n")]
        results = {item["call_id"]: at for at, item in enumerate(history) if item["type"] == "function_call_output"}
        is_withdrawn = any(each not in wanted for each in self._told) or self._added.keys() - results.keys()
        if is_withdrawn or not results or not self._told:
            self._tools, self._instructions, self._added = tools, system["content"], {}
        elif new := [each for each in wanted if each not in self._told]:
            added = self._added.setdefault(next(reversed(results)), [])
            if new_tools := [each for each in new if isinstance(each, dict)]:
                added.append({"type": "additional_tools", "role": "developer", "tools": new_tools})
            added += [{"type": "message", "role": "developer", "content": it} for it in new if isinstance(it, str)]
        self._told = wanted
        for call in sorted(self._added, key=results.__getitem__, reverse=True):
            history[results[call] + 1 : results[call] + 1] = self._added[call]
        return payload | {"tools": self._tools, "input": [system | {"content": self._instructions}, *history]}
