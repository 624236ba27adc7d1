import os
import re
import shutil
import subprocess

import pytest

from harness import run

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)


@pytest.mark.skipif(not BROWSER, reason="Chromium is not on the PATH")
def test_names_with_markup_stay_text_in_a_real_browser(short_scenario, tmp_path):
    name = '</title></pre><b id="mark">bold</b><script>document.body.remove()</script>'
    run(short_scenario(name=name, fidelity="spectra", cases=[{"name": name}]), out=tmp_path)
    options = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    options += ["--disable-background-networking", "--disable-component-update"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.append("--no-sandbox")
    options += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]

    page = (tmp_path / "report.html").as_uri()
    dom = subprocess.run([BROWSER, *options, page], capture_output=True, check=True, timeout=120)

    assert not re.search(rb"<b |<script", dom.stdout)
    assert re.search(rb'<h1>&lt;/title&gt;&lt;/pre&gt;&lt;b id="mark"&gt;bold', dom.stdout)
