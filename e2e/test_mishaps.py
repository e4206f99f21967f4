"""Plays e2e/mishaps: the status names each cause, and the fix that it gives works."""

from concurrent.futures import ThreadPoolExecutor

from e2e.mishaps import MISHAPS
from e2e.mishaps.scene import FLEET, Scene
from e2e.testbed import wait_for
from e2e.testbed.objects import condition


def play(mishap, scene):
    def told(kind):
        return condition({"status": scene.status()}, kind)

    steps = mishap.play(scene)
    next(steps)
    print(wait_for(lambda: told(mishap.condition), until=mishap.is_told_by, what=mishap.row)["message"])
    next(steps, None)
    wait_for(
        lambda: (
            told("Ready")["reason"],
            told("Degraded")["reason"],
            len(scene.running()),
            len(scene.pods()),
        ),
        equals=("Placed", "Healthy", scene.replicas, scene.replicas),
    )


def test_the_status_names_each_cause_and_its_fix_works(bed, start, subtests):
    # A watch then ends every 10 s, which is when a change of rights takes effect.
    start(FLEET, "--max-data-age", "40", source="api")
    with ThreadPoolExecutor(len(MISHAPS)) as pool:
        names = list(pool.map(bed.namespace, (each.play.__name__.replace("_", "-") for each in MISHAPS)))
        scenes = [Scene(bed, name) for name in names]
        outcomes = [pool.submit(play, *pair) for pair in zip(MISHAPS, scenes, strict=True)]
    for mishap, outcome in zip(MISHAPS, outcomes, strict=True):
        with subtests.test(mishap.play.__name__):
            outcome.result()
