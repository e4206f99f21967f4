from benchmarks.jobs_ratios import print_comparison


def run(scenario, strategy, wait):
    return {"scenario": scenario, "strategy": strategy, "weightedWaitSeconds": wait, "longestWaitSeconds": 9}


def test_fleets_are_drawn_in_pairs_and_each_family_counts_once(capsys):
    waits = {"even-1": (1, 2), "even-2": (500, 1000), "mixed-1": (1, 2), "mixed-2": (3, 2)}
    runs = [run(name, *each) for name in waits for each in zip(("agent", "rival"), waits[name], strict=True)]
    print_comparison(runs, "rival")
    table = capsys.readouterr().out
    assert "| even | 0.50 (0.50 to 0.50) | 0 of 2 | 1.00 (1.00 to 1.00) | 0 of 2 |" in table
    assert "| mixed | 1.00 (0.50 to 1.50) | 1 of 2 |" in table
    assert "| All | 0.75 (0.50 to 1.00) | 1 of 4 |" in table
