import json

import pytest

from smartprop.api.errors import InputError
from smartprop.simulate.scenarios import read_any_scenario

SIZE = {"cpuMilli": 1000, "memoryMi": 1024}
PLAYS = [{"events": [{"add": "web", "replicas": 1, **SIZE}]}, {"jobs": [{"duration": 1, **SIZE}]}]


def read(folder, play, strategies):
    clusters = {name: [{"nodes": 1, **SIZE}] for name in "ba"}
    (folder / "s.json").write_text(
        json.dumps({"clusters": clusters, "scoringStrategies": strategies, **play})
    )
    return read_any_scenario(folder / "s.json")


@pytest.mark.parametrize("play", PLAYS)
def test_a_scenario_names_the_clusters_that_pack(tmp_path, play):
    assert read(tmp_path, play, {"b": "MostAllocated"}).nodes.scoring.packs.tolist() == [False, True]


@pytest.mark.parametrize(
    ("strategies", "message"),
    [
        ({"c": "MostAllocated"}, "scoringStrategies: there is no cluster 'c'"),
        ({"a": "Packed"}, "MostAllocated"),
    ],
)
def test_an_unknown_cluster_or_strategy_is_refused(tmp_path, strategies, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, PLAYS[0], strategies)
