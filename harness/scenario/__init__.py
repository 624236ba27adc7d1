"""Scenario files: what to do to the canister, how to measure it and what counts as a pass."""

from harness.scenario.loading import Scenario, built_in_scenarios, load_scenario

__all__ = ["Scenario", "built_in_scenarios", "load_scenario"]
