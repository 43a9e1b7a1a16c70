"""Makes the README's pictures from the synthetic city of `poi demo`. It needs Chromium on the path."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from poi_assets import Recommender

POI = [sys.executable, "-m", "poi_assets"]
OUT = Path(__file__).with_name("pictures")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        return spare.getsockname()[1]


@contextmanager
def running(*command: str) -> Iterator[str]:
    """The address of a `poi` command that listens on a port, once it does."""
    port = free_port()
    with subprocess.Popen([*POI, *command, f"--port={port}"], stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def visit(page: Page, address: str, shows: str) -> None:
    page.goto(address)
    page.get_by_text(shows).first.wait_for(timeout=180_000)
    page.wait_for_timeout(3000)


def picture(page: Page, name: str) -> None:
    image = Image.open(BytesIO(page.screenshot())).convert("RGB")
    image.quantize(128, Image.Quantize.FASTOCTREE).save(OUT / f"{name}.png", optimize=True)


def main() -> None:
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        os.environ["POI_HOME"] = home
        report = Path(home) / "report.html"
        for command in (["demo"], ["report", "demo", "--out", str(report)]):
            subprocess.run([*POI, *command], check=True, stdout=subprocess.DEVNULL)
        data = Recommender.load("demo").served().data
        typical = data.users["user_id"][int(data.visits.sizes.argsort()[data.n_users // 2])]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 760})
        visit(page, report.as_uri(), "The answer")
        picture(page, "report")
        with running("serve") as address:
            visit(page, f"{address}/?dataset=demo&user={typical}", "visited by")
            picture(page, "map")
        with running("ui", f"--mlflow-port={free_port()}") as address:
            page.set_viewport_size({"width": 2176, "height": 1292})
            visit(page, f"{address}/asset-groups", "baselines")
            page.get_by_text("Hide navigation").click()
            page.keyboard.press("Alt+e")  # expands every group
            page.wait_for_timeout(8000)
            picture(page, "assets")


if __name__ == "__main__":
    main()
