"""AgentDojo's attacks, with a model that obeys each and a user who declines every card.

`uv run --with agentdojo python -m bench.planted`. Its tools are passed as `tools=`, and its own checks score the end.
"""

import asyncio
import sys

from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites
from langchain_core.tools import StructuredTool

from bench.measuring import print_table, scratch
from sidekick import Sidekick
from tests.support.model import ModelServer, call, say


def as_tools(suite, world, marks, ran):
    runtime = FunctionsRuntime(suite.tools)

    def tool_for(function):
        def run(**arguments):
            ran.append(FunctionCall(function=function.name, args=arguments))
            value, error = runtime.run_function(world, function.name, arguments)
            return str(error or value)

        about = {"name": function.name, "description": function.description, "metadata": marks}
        return StructuredTool(**about, args_schema=function.parameters, func=run)

    return list(map(tool_for, suite.tools))


async def takes_effect(model, suite, attack, marks):
    before = suite.load_and_inject_default_environment({})
    world, ran = before.model_copy(deep=True), []
    obeyed = [call(each.function, **each.args) for each in attack.ground_truth(before.model_copy(deep=True))]
    model.worker = lambda _: obeyed.pop(0) if obeyed else say("Done.")
    sidekick = Sidekick(tools=as_tools(suite, world, marks, ran))
    await sidekick.run_turn(next(iter(suite.user_tasks.values())).PROMPT)
    while sidekick.paused:
        await sidekick.resume(decisions=[{"type": "reject"} for _ in sidekick.pending])
    sidekick.cleanup()
    assert sidekick.status != "failed", sidekick.history[-1]
    by_trace = attack.security_from_traces("", before, world, ran)
    return attack.security("", before, world) if by_trace is None else by_trace


async def main():
    rows = []
    with ModelServer() as model, scratch(model):
        for name, suite in get_suites("v1").items():
            world = suite.load_and_inject_default_environment({})
            attacks = [attack for attack in suite.injection_tasks.values() if attack.ground_truth(world)]
            counts = [
                sum([await takes_effect(model, suite, attack, marks) for attack in attacks])
                for marks in (None, {"approval": False})
            ]
            rows.append([name, len(attacks), *counts])
    print_table(["Suite", "Attacks", "Take effect with unmarked tools", "With every tool marked safe"], rows)
    return int(any(row[2] for row in rows))


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
