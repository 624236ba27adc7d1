"""From the output's voltage to the converters' counts: amplifier, shaker, sensors and faults."""
