from smartprop.scheduling.model.division import divide
from tests.shared import recorded_rows


def test_reproduces_every_split_recorded_from_karmada():
    rows = recorded_rows("static-division.jsonl")
    assert len(rows) == 300
    for row in rows:
        expected = {name: count for name, count in row["split"].items() if count}
        assert divide(row["replicas"], row["weights"], row["uid"]) == expected


def test_weights_that_sum_to_the_count_are_reproduced_at_any_size():
    weights = {"a": 1, "b": 1_999_999_992, "c": 7}
    assert divide(2_000_000_000, weights, "uid") == weights
