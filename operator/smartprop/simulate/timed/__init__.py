"""Replays with a clock, in which the operator's own planner decides and pods wait for a node."""
