"""The answer of a run or an analysis: what ``result.json`` holds."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from harness.detection import Finding, Truth
from harness.measurement import Problem
from virtual_rig.canister.damage import Damage, Severity

Outcome = Literal["pass", "fail", "invalid", "error"]
EXIT_STATUS: dict[Outcome, int] = {"pass": 0, "fail": 1, "invalid": 3, "error": 3}


class TruthSummary(BaseModel):
    severity: Severity
    cells: tuple[str, ...]
    damage: tuple[Damage, ...]

    @classmethod
    def of(cls, truth: Truth) -> "TruthSummary":
        return cls(severity=truth.severity, cells=truth.cells, damage=truth.damage)


class TrialResult(BaseModel):
    """``truth`` is None in an analysis. ``baseline`` and ``inspection`` name surveys in run.h5."""

    number: int
    case: str
    outcome: Outcome
    reason: str
    truth: TruthSummary | None = None
    expects_invalid: bool = False
    problems: tuple[Problem, ...] = ()
    findings: dict[str, Finding] = {}
    baseline: str | None = None
    inspection: str | None = None


class Rate(BaseModel):
    """``bound`` is one-sided at 95 %: an upper one for false calls and a lower one otherwise."""

    count: int
    trials: int
    rate: float | None
    bound: float | None


class Rates(BaseModel):
    """``unanswered`` trials are misses if damaged, and left out of the false calls if not."""

    detection: Rate
    false_calls: Rate
    exact_cell: Rate
    quarter: Rate
    severity: Rate
    unanswered: int


class Pod(BaseModel):
    """Hits by damage size, with the size found 90 % of the time and its upper 95 % bound."""

    sizes: tuple[float, ...]
    hits: tuple[int, ...]
    trials: tuple[int, ...]
    slope: float | None = None
    a90: float | None = None
    a90_95: float | None = None
    declined: str | None = None

    def __str__(self) -> str:
        if self.declined:
            return f"no a90/95, since {self.declined}"
        return f"a90 {self.a90:.2f}, a90/95 {self.a90_95:.2f}"


class Sweep(BaseModel):
    """The cases that one case of the scenario became, with the setting's value in each."""

    name: str
    setting: str
    damaged: bool
    values: list[float] = []
    cases: list[str] = []


class Metrics(Rates):
    """``cells`` is the detection rate where only that cell was damaged."""

    macro_f1: float | None = None
    auc: float | None = None
    cases: dict[str, Rates] = {}
    cells: dict[str, Rate] = {}
    pod: dict[str, Pod] = {}


class Requirement(BaseModel):
    name: str
    target: float
    bound: float | None
    met: bool


class Check(BaseModel):
    """A test of the rig or of the campaign itself."""

    name: str
    outcome: Outcome
    summary: str
    problems: tuple[Problem, ...] = ()

    @classmethod
    def of(cls, name: str, problems: Sequence[Problem], summary_if_none: str) -> "Check":
        if not problems:
            return cls(name=name, outcome="pass", summary=summary_if_none)
        summary = "; ".join(map(str, problems)) + "."
        return cls(name=name, outcome="invalid", summary=summary, problems=tuple(problems))


class Basis(BaseModel):
    """What the claims rest on."""

    source: Literal["simulated", "measured", "files"]
    protocol: str | None = None
    fidelity: str | None = None
    notes: tuple[str, ...] = ()


class Result(BaseModel):
    """The first of ``detectors`` decides the outcome. Each is mapped to its blind spots."""

    format: Literal[1] = 1
    name: str
    outcome: Outcome
    summary: str
    seed: int | None
    basis: Basis
    detectors: dict[str, str]
    requirements: tuple[Requirement, ...] = ()
    checks: tuple[Check, ...] = ()
    metrics: dict[str, Metrics] = {}
    sweeps: tuple[Sweep, ...] = ()
    trials: list[TrialResult]

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.outcome]
