"""Sidekick, as a program that the benchmark starts: `ours.py REQUEST CRITERIA`."""

import asyncio
import sys

from sidekick import Sidekick


async def main(request, criteria):
    sidekick = Sidekick()
    await sidekick.setup()
    print("ready", flush=True)
    await asyncio.to_thread(input)
    await sidekick.run_turn(request, criteria, [])
    while sidekick.paused:
        await sidekick.resume()
    sidekick.cleanup()


asyncio.run(main(*sys.argv[1:]))
