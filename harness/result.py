"""The answer of a run or an analysis: what ``result.json`` holds."""

from typing import Any, Literal

from pydantic import BaseModel

from harness.detection import Finding, Truth
from harness.measurement import Problem
from virtual_rig.canister.damage import Damage, Severity

Outcome = Literal["pass", "fail", "invalid", "error"]
EXIT_STATUS: dict[Outcome, int] = {"pass": 0, "fail": 1, "invalid": 3, "error": 3}
RATES = ("detection", "false_calls", "exact_cell", "quarter", "severity")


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


class Metrics(Rates):
    macro_f1: float | None = None
    auc: float | None = None
    cases: dict[str, Rates] = {}
    pod: dict[str, dict[str, Any]] = {}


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
    trials: list[TrialResult]

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.outcome]
