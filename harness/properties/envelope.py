"""The conditions under which a detector is claimed to work."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hypothesis import strategies as st

from harness import strategies
from harness.scenario.schema import ScenarioFile
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.layout import Points
from virtual_rig.errors import InputError

Range = tuple[float, float]

_CANISTERS = 1000
_USUAL_DRIFT = (0.0, 0.5)
_SEARCHED_KEYS = ("name", "seed", "sensors", "detectors", "cases", "require", "leak_control")


@dataclass(frozen=True, kw_only=True)
class Envelope:
    """Each range is searched in twenty steps, and shrinks to its first value.

    Attributes
    ----------
    sensors
        As in a scenario, or a strategy. A detector is prepared once for each layout.
    damage
        A strategy for the damage that it must find. By default, one to four missing assemblies.
    drift_scale, noise_scale
        Multiples of the protocol's drift and scatter. The detector is prepared for 1, where a
        default threshold gives 1 % false calls, so the default drift stops short of that.
    temperature_c
        During the inspection. By default, the baseline's.
    scenario
        Other keys of a scenario, such as ``protocol`` and ``measurement``.
    """

    sensors: Points | st.SearchStrategy[Any] | None = None
    damage: st.SearchStrategy[tuple[Damage, ...]] | None = None
    drift_scale: Range = _USUAL_DRIFT
    noise_scale: Range = (1.0, 1.0)
    temperature_c: Range | None = None
    scenario: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("drift_scale", "noise_scale", "temperature_c"):
            match getattr(self, name):
                case [int() | float(), int() | float()]:
                    pass
                case None if name == "temperature_c":
                    pass
                case other:
                    raise InputError(f"{name} is {other!r}; give a range, such as (0, 2)")
        if not isinstance(self.damage, st.SearchStrategy | None):
            raise InputError("damage should be a strategy, such as strategies.damage(max_cells=1)")
        allowed = [key for key in ScenarioFile.model_fields if key not in _SEARCHED_KEYS]
        for key in self.scenario.keys() - allowed:
            raise InputError(f"an envelope's scenario has no {key!r}; give {', '.join(allowed)}")

    def settings(self) -> st.SearchStrategy[dict[str, Any]]:
        """Return a strategy for a scenario's keys, without its cases."""
        keys = {"fidelity": "spectra", **self.scenario}
        keys |= {key: anchored(keys[key]) for key in ("model", "noise") if key in keys}
        drawn: dict[str, st.SearchStrategy[Any]] = {"seed": st.integers(0, _CANISTERS - 1)}
        if isinstance(self.sensors, st.SearchStrategy):
            drawn["sensors"] = self.sensors
        elif self.sensors is not None:
            keys["sensors"] = self.sensors
        return st.fixed_dictionaries(drawn).map(lambda values: values | keys)

    def conditions(self) -> st.SearchStrategy[dict[str, float]]:
        """Return a strategy for the keys of a case that say what befalls its canister."""
        ranges = {"noise_scale": self.noise_scale, "temperature_c": self.temperature_c}
        is_blind = str(self.scenario.get("protocol", "blind")).lower() == "blind"
        if is_blind or "drift" in self.scenario or tuple(self.drift_scale) != _USUAL_DRIFT:
            ranges["drift_scale"] = self.drift_scale
        return st.fixed_dictionaries(
            {
                name: strategies.levels(*limits)
                for name, limits in ranges.items()
                if limits and (name == "temperature_c" or tuple(limits) != (1, 1))
            }
        )

    def damages(self) -> st.SearchStrategy[tuple[Damage, ...]]:
        if self.damage is None:
            return strategies.damage("missing_assembly", model=self.scenario.get("model"))
        return self.damage


def anchored(name: Any) -> Any:
    """Make a path absolute, since the counterexample is saved in another folder."""
    return str(Path(name).resolve()) if name and Path(name).exists() else name
