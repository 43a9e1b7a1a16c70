"""The example notebook, in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


def test_the_notebook_runs_with_bars_and_an_inline_report(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", 4)
    slow_loop = (
        "import time\nfrom poi_assets.console.bars import bars\nfrom poi_assets.progress import track\n"
        "with bars('<fit>'):\n    for _ in track(range(3), 'sweeps', 3): time.sleep(0.25)"
    )
    notebook.cells.append(nbformat.v4.new_code_cell(slow_loop))
    client, drawn = NotebookClient(notebook, resources={"metadata": {"path": ROOT / "examples"}}), []
    process = client.process_message
    monkeypatch.setattr(
        client,
        "process_message",
        lambda message, *rest: drawn.append(str(message)) or process(message, *rest),
    )
    client.execute()
    *_, leaderboard, report, places, _ = (cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert "sequential:Sequential" in leaderboard[-1].data["text/html"]
    assert (
        report[-1].data["text/html"].startswith("<iframe")
        and "shape: (5, 3)" in places[-1].data["text/plain"]
    )
    assert any('&lt;fit&gt;: sweeps <progress value="2" max="3">' in message for message in drawn)
    assert not any("Warning:" in message and ".py:" in message for message in drawn)
