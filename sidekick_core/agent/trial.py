"""Tries the models with the requests that an errand makes, so that passing means that errands will run."""

import asyncio
from collections.abc import Sequence

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage

from sidekick_core.abilities import Ability
from sidekick_core.agent.middleware.groups import Groups
from sidekick_core.agent.middleware.plan import Plan
from sidekick_core.agent.middleware.request_shape import RequestShape
from sidekick_core.agent.worker import system_prompt
from sidekick_core.conversation.journal import Journal
from sidekick_core.models.chat import Model, check_model
from sidekick_core.models.faults import GARBLED, ModelFailed
from sidekick_core.models.listing import list_models, with_size
from sidekick_core.models.profile import Profile
from sidekick_core.settings import Settings
from sidekick_core.verdict.judge import ask_judge

_TO_JUDGE: list[BaseMessage] = [
    SystemMessage("You check whether an assistant's reply meets the criteria."),
    HumanMessage("<criteria>\nSays OK.\n</criteria>\nThe reply: OK"),
]


async def try_models(settings: Settings, abilities: Sequence[Ability]) -> str:
    """What to tell the user. A fault raises `SidekickError`."""
    profile, journal = await with_size(Profile.of(settings)), Journal(None)
    groups = Groups(journal, abilities, few=profile.is_small)
    whole = (ability.tool for ability in abilities if not (ability.group and ability.group.searched))
    tools = [*Plan(journal).tools, *groups.tools, *whole]
    if profile.is_small:  # it would take minutes to read them all
        tools = [tool for tool in tools if groups.is_listed(tool.name)]
    try:
        called = await check_model(settings, system_prompt(profile), list(map(RequestShape().definition, tools)))
    except ModelFailed as failure:
        if failure.fault == GARBLED:  # which is how most SDKs read a web page, so the listing tells which it is
            await asyncio.to_thread(list_models, profile)
        raise
    evaluator = await with_size(Profile.of(settings, "evaluator"))
    await ask_judge(Model(about=evaluator, patient=False), _TO_JUDGE, lambda _: None)
    names = list(dict.fromkeys([settings.model, settings.evaluator_model]))
    answered = f"{' and '.join(names)} {'answers' if len(names) == 1 else 'answer'}"
    if not called:
        return (
            f"{answered}, but did not call a tool when asked to. If errands fail, choose a model that is better at it."
        )
    if evaluator.is_small:
        return f"{answered} and calls tools. The evaluator counts as small, so answers end Unchecked."
    return f"{answered}, calls tools and can judge."
