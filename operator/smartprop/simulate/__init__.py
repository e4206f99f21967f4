"""Scenarios, replays, baselines and ablations. The operator imports none of it."""
