import re
import subprocess
import sys
from pathlib import Path

from resight.client import Client, Probe


def test_the_demo_shows_both_cases_serves_its_own_gallery_and_leaves_nothing(monkeypatch, tmp_path):
    monkeypatch.setenv("RESIGHT_DATABASE_URL", f"sqlite:///{tmp_path}/real.db")
    command = [sys.executable, "-m", "resight.cli", "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            printed = ""
            while "other-clothes.jpg" not in printed and (line := process.stdout.readline()):
                printed += line
            url, key = re.search(r"Address: (\S+)\nKey: +(\S+)", printed).groups()
            picture = Path(re.search(r"  (.+courier\.jpg)", printed)[1])
            with Client(url, key) as client:
                assert client.query(Probe(image=picture.read_bytes())).matches[0].visual_score > 0.9
        finally:
            process.terminate()

    by_looks, with_time = map(int, re.search(r"(\d+) of 18 .* and (\d+) with time", printed).groups())
    assert by_looks <= 9 and with_time >= 16
    assert "By appearance: 0 of 3 right" in printed
    assert "In long-term mode: 3 of 3 right" in printed
    assert (process.returncode, picture.parent.exists(), list(tmp_path.iterdir())) == (0, False, [])
