"""A careless detector, which the properties catch. Four of these tests are meant to fail."""

import numpy as np
import pytest

from harness import Finding
from harness.properties import PROPERTIES, Envelope, Properties


class FirstSensor:
    def assess(self, baseline, inspection):
        score = np.std(inspection.magnitude_db[0] - baseline.magnitude_db[0])
        return Finding(damaged=score > 0.8, score=score)


properties = Properties(FirstSensor, Envelope(drift_scale=(0, 3)))


@pytest.mark.parametrize("name", PROPERTIES)
def test_property(name):
    properties.check(name)
