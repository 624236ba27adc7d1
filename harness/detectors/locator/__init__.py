"""Find the damaged cells from fixed sensors, with the nominal model. See docs/locator.md.

A survey is reduced to some 200 lines (``reduction``), the model (``structure``) is fitted to the
baseline (``tuning``), and what it expects of each defect (``prediction``) is weighed against drift
and noise (``evidence``) while a ``search`` adds and moves defects.
"""
