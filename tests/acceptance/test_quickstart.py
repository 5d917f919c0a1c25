"""Runs the commands of docs/quickstart.md. `test_installed.py` covers the installation."""

import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.commands import ROOT, Running, json_lines
from tests.support.servers import wait_until


def test_the_quickstart_grades_serves_and_receives(tmp_path):
    page = (ROOT / "docs/quickstart.md").read_text()
    _install, grade, serve, send, show = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("THYRAD_")}
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])
    # The one difference from the page: free ports, since the default ones may be in use.
    environment |= {"THYRAD_DICOM_PORT": "0", "THYRAD_HTTP_PORT": "0"}

    def terminal(first_block, *commands):
        """A shell command for the terminal in which `first_block` has exported its variables."""
        exports = re.findall(r"^export .*", first_block, re.MULTILINE)
        return ["sh", "-eu", "-c", "\n".join([f"cd {shlex.quote(str(tmp_path))}", *exports, *commands])]

    def run(command):
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert re.search(r"TR\d", run(terminal(grade, grade)))
    assert list(tmp_path.glob("demo/overlays/*"))

    server = Running(terminal(grade, f"exec env {serve.strip()} >link"), environment, tmp_path / "serve.log")
    try:
        server.wait_for("serve_started")
        (started,) = server.events("serve_started")
        wait_until(lambda: "http://" in (tmp_path / "link").read_text(), what="the link")
        assert " 11112 " in send
        run(terminal(send, send.replace("11112", str(started["dicom_port"]))))
        server.wait_for("study_revised")
        output = run(terminal(send, show))
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    finally:
        server.signal_all(signal.SIGKILL)
        server.process.wait()

    studies = json_lines(output[output.index('{"study_uid"') :])
    assert [study["status"] for study in studies] == ["graded"] * 3
