"""A cDAQ-9188 with four NI-9234 and one NI-9260, in simulated time."""
