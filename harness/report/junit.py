"""JUnit XML for CI servers. It holds a failure or an error exactly when the run does not pass."""

import re
from collections import Counter, defaultdict
from xml.etree import ElementTree as xml

from harness.result import Outcome, Result, TrialResult
from harness.scoring.outcomes import deciding_trials

_TAGS = {"fail": "failure", "invalid": "error", "error": "error"}
_NOT_ALLOWED_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(result: Result) -> str:
    tests = _tests(result)
    tags = Counter(_TAGS.get(outcome) for _, outcome, _ in tests)
    totals = {"tests": len(tests), "failures": tags["failure"], "errors": tags["error"]}
    attributes = {"name": result.name, **{key: str(count) for key, count in totals.items()}}
    root = xml.Element("testsuites", attributes)
    suite = xml.SubElement(root, "testsuite", attributes)
    properties = xml.SubElement(suite, "properties")
    for name, value in {**result.basis.model_dump(exclude={"notes"}), "seed": result.seed}.items():
        if value is not None:
            xml.SubElement(properties, "property", name=name, value=str(value))
    for name, outcome, message in tests:
        case = xml.SubElement(suite, "testcase", classname=result.name, name=name)
        if outcome in _TAGS:
            xml.SubElement(case, _TAGS[outcome], type=outcome, message=message)
        xml.SubElement(case, "system-out").text = message
    xml.indent(root)
    text = xml.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_ALLOWED_IN_XML.sub("?", text) + "\n"


def _tests(result: Result) -> list[tuple[str, Outcome, str]]:
    tests = [(check.name, check.outcome, check.summary) for check in result.checks]
    for requirement in result.requirements:
        bound = "none" if requirement.bound is None else f"{requirement.bound:.4f}"
        message = f"95 % bound {bound}, required {requirement.target:g}"
        tests.append(
            (f"require {requirement.name}", "pass" if requirement.met else "fail", message)
        )
    by_case: dict[str, list[TrialResult]] = defaultdict(list)
    for trial in deciding_trials(result.trials, result.requirements):
        by_case[trial.case].append(trial)
    for case, trials in by_case.items():
        for number, trial in enumerate(trials, start=1):
            name = f"{case} [{number}]" if len(trials) > 1 else case
            tests.append((name, trial.outcome, trial.reason))
    return tests
