"""Puts a case to the judge: its parts, if it has any, and then the whole, which code audits."""

import asyncio
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from sidekick_core.documents.passages import best_passages, ranking
from sidekick_core.errors import SidekickError
from sidekick_core.models.chat import Model
from sidekick_core.prompts import prompt
from sidekick_core.verdict.audit import NOTHING_UNASKED, Audit, Case
from sidekick_core.verdict.evidence import Exhibit, Records, fenced
from sidekick_core.verdict.judge import Look, Record, Ruling, ask_judge
from sidekick_core.verdict.parts import Layout
from sidekick_core.verdict.quotes import find_exhibit
from sidekick_core.verdict.wording import likeness

_MOST_LOOKS, _ROOM_FOR_LOOKS, _MOST_DOUBTS, _PARTS_AT_ONCE = 8, 12_000, 30, 3


@dataclass
class Hearing:
    case: Case
    model: Model
    record: Record
    records: Records

    async def hear(self, layout: Layout, doubts: list[str]) -> Audit:
        """The judge gets one chance to put right what the record contradicts."""
        case, done = self.case, [each for each in self.case.happened if each.took_effect]
        kinds, task = {each.kind for each in done} & {"web", "tool"}, case.view.task
        offered = {
            "long": layout.is_long,
            "whole": layout.parts,
            "jobs": task.jobs or sum(each.source.startswith("step:") for each in case.exhibits) < len(task.steps),
            "elsewhere": any(kinds - {need.effect} for need in case.needs if need.effect not in ("none", None)),
            "in_bulk": any(0 < sum(each.kind == need.effect for each in done) < need.count for need in case.needs),
            "unsourced": doubts,
            **dict.fromkeys(("varies", "nothing_new"), task.started.standing),
            "look": kinds or layout.parts or any(each.text not in each.shown for each in layout.whole),
        }
        keys = [key for key, is_of_use in offered.items() if is_of_use]
        listed = "\n".join(doubt[:300] for doubt in doubts[:_MOST_DOUBTS])
        of_doubts = [Exhibit("doubts", "", "no source found", "", shown=listed)] if doubts else []
        for_parts = {"part": True, "pictures": any(each.pictures for each in case.exhibits)}
        part_keys = [key for key in ("long", "part", "look", "pictures", "jobs") if (offered | for_parts)[key]]
        of_parts = await self._hear_parts(layout.parts, part_keys)
        messages, is_last = self._opening(layout.whole + of_doubts, keys), False
        while True:
            ruling = _with_faults(await self._ask(messages, keys), of_parts)
            audit = await asyncio.to_thread(Audit, case, ruling, is_last=is_last)
            if is_last or not audit.objections or audit.asks_the_user:
                return audit
            is_last, asked = True, "Give the whole ruling again, with these put right:"
            messages.append(HumanMessage("\n".join([asked, *audit.objections])))

    async def _hear_parts(self, parts: list[list[Exhibit]], keys: list[str]) -> list[Ruling]:
        turns = asyncio.Semaphore(1 if self.model.about.is_local else _PARTS_AT_ONCE)

        async def hear(part: list[Exhibit]) -> Ruling:
            async with turns:
                ruling = await self._ask(self._opening(part, keys), keys)
            if not ruling.criteria:
                raise SidekickError("The evaluator gave no ruling on a part of the work.")
            return ruling

        hearings = [asyncio.create_task(hear(part)) for part in parts]
        try:
            return await asyncio.gather(*hearings)
        finally:
            for each in hearings:  # one failure leaves the work unchecked, so the rest are not paid for
                each.cancel()

    def _opening(self, exhibits: list[Exhibit], keys: list[str]) -> list[BaseMessage]:
        lines = [need.criterion for need in self.case.needs]
        if self.case.unasked and "part" not in keys:
            lines.append(NOTHING_UNASKED)
        text = "\n".join(["<criteria>", *lines, "</criteria>", fenced(exhibits)])
        if legend := self.records.legend(text, "\n".join(self.case.view.task.user_words)):
            text += f"\n{legend}"
        blocks: list[str | dict[str, Any]] = []
        for each in exhibits:
            for picture in each.pictures:
                blocks.append({"type": "text", "text": f"The picture of {each.source}:"})
                blocks.append(picture)
        instructions = SystemMessage("\n".join([prompt("judge"), *(prompt(f"judge_{key}") for key in keys)]))
        return [instructions, HumanMessage([{"type": "text", "text": text}, *blocks] if blocks else text)]

    async def _ask(self, messages: list[BaseMessage], keys: list[str]) -> Ruling:
        """Adds the exchange to `messages`. In its first reply the judge may ask to see more."""
        while True:
            is_first = len(messages) == 2
            ruling = await ask_judge(self.model, messages, self.record, [k for k in keys if is_first or k != "look"])
            messages.append(AIMessage(ruling.model_dump_json(exclude_defaults=True)))
            if not (ruling.look and is_first):
                return ruling
            looks = ruling.look[:_MOST_LOOKS]
            found = [await self._look(look, _ROOM_FOR_LOOKS // max(3, len(looks))) for look in looks]
            messages.append(HumanMessage(f"{fenced(found)}\nNow give the whole ruling."))

    async def _look(self, look: Look, room: int) -> Exhibit:
        exhibits = self.case.exhibits
        if not (exhibit := find_exhibit(look.source, exhibits)):
            # A part does not show which steps there are, so it may ask for words without naming one.
            text = "\n".join(f"# {each.source}\n{each.text}" for each in exhibits if not each.is_work)
            exhibit = Exhibit("all", "", "all sources", text)
        step = next((step for step in self.case.view.task.steps if exhibit.source == f"step:{step.number}"), None)
        if look.again and step and self.records.reread and (text := await self.records.reread(step)):
            exhibit = Exhibit(f"again:{step.number}", f"{exhibit.origin}, read again", "as it is now", text, number=inf)
            exhibits.append(exhibit)
        elif look.again:
            exhibit = replace(exhibit, note="it cannot be read again, so this is the earlier result")
        if look.find and not ranking(exhibit.passages, look.find):
            exhibit = replace(exhibit, note=f"{exhibit.note}; nothing matches those words")
        return replace(exhibit, shown=best_passages(exhibit.text, look.find, room))


def _with_faults(ruling: Ruling, of_parts: list[Ruling]) -> Ruling:
    """A point that fails in any part fails."""
    for part in of_parts:
        for fault in (point for point in part.criteria if not point.met and ruling.criteria):
            point = max(ruling.criteria, key=lambda point: likeness(point.criterion, fault.criterion))
            if point.met:
                point.met, point.reason, point.evidence = False, "", []
            if fault.reason not in point.reason:
                point.reason = f"{point.reason} {fault.reason}".strip()
                point.evidence += fault.evidence
            ruling.feedback += f" {part.feedback}" if part.feedback not in ruling.feedback else ""
    return ruling
