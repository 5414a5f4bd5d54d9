"""The report and the demo, in headless Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import csv
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from conftest import EXAMPLE, POSTS, TEXTS
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'
ARABIC = "أنا سعيد جدا اليوم"


@pytest.fixture
def page(request):
    """A page that reaches only this machine. `page.outside` lists what else it asked for."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.outside = []

        def block(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(lambda url: not url.startswith(("http://127.0.0.1", "file:")), block)
        expect.set_options(timeout=30_000)
        yield page
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{request.node.name}.png", full_page=True)


@pytest.fixture
def labelled(tmp_path):
    """Scores as predict writes them, with gold labels: 100 texts, of which 30 are joy."""
    rows = [
        {
            "text": f"post {at}",
            "day": f"2024-{at % 2 + 1:02}-{at % 28 + 1:02}",
            "labels": "joy" * (at < 20),
            "predicted": "joy" * (at < 30),
        }
        | {"score_joy": 0.9 - at / 1000 if at < 30 else 0.1, "score_anger": 0.05}
        for at in range(100)
    ]
    rows[0]["text"], rows[1]["text"] = MARKUP, ARABIC
    pd.DataFrame([*rows, {"day": "2024-01-01"}]).to_csv(tmp_path / "labelled.csv", index=False)
    return tmp_path / "labelled.csv"


def test_report(cli, labelled, page, tmp_path):
    cli("report", "-i", labelled, "-o", tmp_path / "report.html", "--by", "DAY")
    page.goto((tmp_path / "report.html").as_uri())
    assert "30.0 21.9 to 39.6" in page.locator("#prevalence").inner_text()  # Wilson's interval of 30 in 100
    assert page.locator("#groups tr").count() == 1 + 28
    assert page.locator("#per-label tr").nth(1).inner_text().split()[:5] == ["joy", "20", "66.7", "100.0", "80.0"]
    assert page.locator("#errors tr").count() == 1 + 10 and "post 20" in page.locator("#errors tr").nth(1).inner_text()
    assert page.locator("#examples .post").first.inner_text() == MARKUP
    assert page.get_by_text(ARABIC).evaluate("post => getComputedStyle(post).direction") == "rtl"
    assert (page.evaluate("window.ran"), page.locator("img").count(), page.outside) == (None, 0, [])


def test_a_report_labels_raw_texts_and_asks_about_ambiguous_dates(cli, checkpoint, tmp_path):
    days = [f"{at % 12 + 1:02}/{at // 12 + 1:02}/2024" for at in range(len(POSTS))]
    pd.DataFrame({"text": TEXTS, "day": days}).to_csv(tmp_path / "raw.csv", index=False)
    arguments = ["report", "-i", tmp_path / "raw.csv", "-o", tmp_path / "report.html", "-m", checkpoint, "--by", "day"]
    assert "--date-format" in cli(*arguments, status=2).err
    cli(*arguments, "--date-format", "%d/%m/%Y")
    html = (tmp_path / "report.html").read_text()
    assert "40 model-labelled texts" in html and "2024-04-02" in html and "Worst errors" not in html
    assert "--overwrite" in cli(*arguments, status=2).err


@pytest.fixture(params=["command", "space"])
def demo(request, cli, checkpoint, tmp_path):
    """The address of the running app: from `demux-memo demo`, or from an exported Space's own code."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("demux-memo"), "demo", "-m", checkpoint]
    if request.param == "space":
        cli("export", "-m", checkpoint, "-o", tmp_path / "space", "--format", "space")
        command = [sys.executable, tmp_path / "space" / "app.py"]
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(tmp_path / "gradio")}
    with subprocess.Popen(command, env=environment, cwd=tmp_path) as process:
        try:
            while True:
                assert process.poll() is None
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_demo(page, demo):
    page.goto(demo)
    expect(page.locator("#bars .emotion")).to_have_count(4)
    page.get_by_role("textbox", name="Text", exact=True).fill(TEXTS[1])
    expect(page.locator("#bars .predicted span").first).to_have_text("anger")

    page.get_by_role("textbox", name="Labels").fill("joy, <b>awe; bad = anger, fear")
    expect(page.locator("#bars .emotion")).to_have_count(3)
    expect(page.locator("#bars")).to_contain_text("not calibrated: <b>awe")

    page.get_by_role("textbox", name="Text", exact=True).fill(MARKUP)
    page.get_by_role("button", name="Show the words").click()
    expect(page.locator("#words .words").first).to_have_text(MARKUP)

    page.get_by_role("tab", name="File").click()
    page.locator("input[type=file]").first.set_input_files(EXAMPLE)
    expect(page.locator(".file-preview")).to_have_count(1)
    page.get_by_role("button", name="Label the file").click()
    with page.expect_download() as download:
        page.locator("#download a").click()
    rows = list(csv.DictReader(download.value.path().read_text(encoding="utf-8").splitlines()))
    assert [row["id"] for row in rows] == [post["id"] for post in POSTS] and "score_bad" in rows[0]
    assert (page.evaluate("window.ran"), page.outside) == (None, [])
