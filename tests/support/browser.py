"""Running a script against a page in headless Chromium, with no driver."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_BROWSER = next(filter(None, map(shutil.which, _NAMES)), None)
_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    *("--allow-file-access-from-files", "--enable-logging=stderr", "--dump-dom"),
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# The page is framed, because its policy allows no script but its own.
_HARNESS = """<!DOCTYPE html><meta charset="utf-8"><pre id="found"></pre>
<script>
function inspect(window, page) { %s }
onload = () => found.textContent = JSON.stringify(inspect(frames[0], frames[0].document));
</script>
<iframe src="%s" width="1100" height="900"></iframe>"""

needs_browser = pytest.mark.skipif(_BROWSER is None, reason="no Chromium on PATH")


def inspect_page(path, script):
    """What `script`, the body of a function of `window` and `page`, returns; and the console."""
    harness = path.with_name("harness.html")
    harness.write_text(_HARNESS % (script, path.name), "utf-8")
    command = [_BROWSER, *_FLAGS, f"--user-data-dir={path.with_name('profile')}", harness.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    console = [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
    found = re.search(r'<pre id="found">(.+?)</pre>', done.stdout, re.DOTALL)
    assert found, console
    return json.loads(html.unescape(found[1])), console
