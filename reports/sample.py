"""Make the demo's reports, and a screenshot of the first inside the MLflow UI: `python -m reports.sample`.

It needs Chromium on PATH, and Playwright from the `test` group.
"""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
PATIENCE = 120  # seconds


def main() -> None:
    if not (chromium := shutil.which("chromium")):
        raise SystemExit("The screenshot needs chromium on PATH. Install it first.")
    os.environ.update(QUIET)
    from governance.demo import run_demo, ui_command

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "demo")
        passed, failed = run_demo(folder)
        for audit, source, name in (
            (passed, "report.html", "report.html"),
            (passed, "summary.md", "summary.md"),
            (failed, "report.html", "failed-report.html"),
        ):
            shutil.copyfile(folder / f"version-{audit.model.version}" / source, HERE / name)
        with serving(ui_command(folder), folder) as address:
            photograph(chromium, address, passed.report_link, HERE / "report.png")


@contextmanager
def serving(command: str, folder: Path) -> Iterator[str]:
    """Run the MLflow UI on a free port, and give its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address, arguments = f"http://127.0.0.1:{port}", [*shlex.split(command), f"--port={port}", "--workers=1"]
    with subprocess.Popen(
        arguments, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT, start_new_session=True
    ) as server:
        try:
            for _ in range(PATIENCE):
                with suppress(OSError), urllib.request.urlopen(f"{address}/health", timeout=5):
                    break
                time.sleep(1)
            yield address
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def photograph(chromium: str, address: str, link: str, path: Path) -> None:
    with sync_playwright() as playwright:
        # Without the flag, a sandboxed frame is drawn at the low resolution and then stretched.
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--force-device-scale-factor=1.5"]
        )
        page = browser.new_page(viewport={"width": 1280, "height": 1000}, device_scale_factor=1.5)
        page.set_default_timeout(1000 * PATIENCE)
        page.route(
            lambda url: url.startswith("http") and not url.startswith(address), lambda route: route.abort()
        )
        page.goto(f"{address}/{link}")
        verdict = page.frame_locator("iframe[sandbox]").locator(".verdict")
        verdict.wait_for()
        page.get_by_role("button", name="Close", exact=True).click()  # MLflow's side panel
        page.get_by_text("Path:").evaluate(
            "line => line.parentElement.style.visibility = 'hidden'"
        )  # a scratch folder
        verdict.hover()
        page.screenshot(path=path, animations="disabled")


if __name__ == "__main__":
    main()
