"""The optimiser's place beside the planning loop."""

import asyncio

from smartprop.controller.background.optimiser import Optimiser
from tests.planner.disruption.test_defragmentation import crowded, until


def test_it_searches_only_between_decisions():
    world = crowded()
    world.deploy("big", 1, cpu=6)
    until(world, lambda world: world.state.queue.search and any(each.beneficiary for each in world.proposals))

    async def search():
        found = asyncio.Event()
        optimiser = Optimiser(found.set)
        task = asyncio.create_task(optimiser.run())
        with optimiser.paused():
            optimiser.offer(world.plan)
            await asyncio.sleep(0.2)
            assert not optimiser.proposals
        await asyncio.wait_for(found.wait(), 30)
        task.cancel()
        return optimiser.proposals

    assert asyncio.run(search())[0].beneficiary.ref.name == "big"
