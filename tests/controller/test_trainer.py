import asyncio

from smartprop.controller.background.trainer import Trainer
from smartprop.planner.experience import Census
from smartprop.planner.observe.cycle import Settings
from tests.world import World


def busy_world():
    world = World(a=[4] * 3, b=[16])
    for number in range(10):
        world.deploy(f"app{number}", 2, cpu=1 + number % 2)
    return world.run(1)


def test_the_table_is_learned_from_the_fleets_own_workloads_while_the_old_one_serves():
    async def learn():
        trainer = Trainer(Settings())
        untrained, task = trainer.table, asyncio.create_task(trainer.run())
        trainer.offer(busy_world().snapshot)
        async with asyncio.timeout(120):
            while trainer.table is untrained:
                await asyncio.sleep(0.05)
        task.cancel()
        return trainer.table

    table = asyncio.run(learn())
    assert len(table.values) == 2
    assert table.values.max() > 0


def test_a_training_that_cannot_start_does_not_end_the_operator(monkeypatch, caplog):
    monkeypatch.setattr("sys.executable", "/nowhere/python")

    async def survives():
        trainer = Trainer(Settings())
        task = asyncio.create_task(trainer.run())
        trainer.offer(busy_world().snapshot)
        while not (task.done() or "Training failed" in caplog.text):
            await asyncio.sleep(0.01)
        return task.cancel()

    assert asyncio.run(survives())


def test_only_a_real_change_of_workloads_or_nodes_is_drift():
    world = busy_world()
    learned = Census.of(world.snapshot)
    world.deploy("one-more", 2)
    assert not Census.of(world.run(1).snapshot).drifted_from(learned)
    for number in range(3):
        world.deploy(f"large{number}", 1, cpu=8)
    assert Census.of(world.run(1).snapshot).drifted_from(learned)

    learned = Census.of(world.snapshot)
    world.add_node("a", 64)
    assert Census.of(world.run(1).snapshot).drifted_from(learned)
