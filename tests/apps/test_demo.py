"""The demo in headless Chromium, and its downloads in LibreOffice."""

# ruff: noqa: F811  (helpers take the imported fixture `page`)

import csv
import json
import shutil
import subprocess
import sys
import threading

import openpyxl
import pytest
from conftest import EXAMPLE, POSTS, TEXTS
from local_server import free_port, running
from pages import page  # noqa: F401
from playwright.sync_api import expect

from demux_memo.apps.demo.app import launch
from demux_memo.apps.demo.model import CHUNK_ROWS

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> ${window.ran=1} {{value}}'
JOY, ANGER = TEXTS[:2]


class Gated:
    """A classifier whose files and explanations wait for a permit, while `is_gated`."""

    def __init__(self, classifier):
        self.classifier, self.is_gated, self.permits = classifier, False, threading.Semaphore(0)
        self.waiting = threading.Event()

    def __getattr__(self, name):
        return getattr(self.classifier, name)

    def score(self, *arguments):
        self._pass()
        return self.classifier.score(*arguments)

    def explain(self, *arguments):
        self._pass()
        return self.classifier.explain(*arguments)

    def _pass(self):
        if self.is_gated:
            self.waiting.set()
            assert self.permits.acquire(timeout=120)

    def open(self):
        self.is_gated = False
        self.permits.release()


@pytest.fixture(scope="module")
def served(classifier, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
        model = Gated(classifier)
        app = launch(model, "tiny <model>", port=free_port(), block=False)
        yield model, app.local_url
        model.open()
        app.close()


@pytest.fixture
def model(served):
    model = served[0]
    model.permits, model.waiting = threading.Semaphore(0), threading.Event()
    yield model
    model.open()


@pytest.fixture
def demo(page, served):
    page.goto(served[1])
    expect(page.locator("#bars .emotion")).to_have_count(4)
    yield page
    assert (page.evaluate("window.ran"), page.outside) == (None, [])


def write(page, name, text):
    page.get_by_role("textbox", name=name, exact=name == "Text").fill(text)


def click(page, name, role="button"):
    page.get_by_role(role, name=name).click()


def upload(page, file):
    click(page, "File", "tab")
    if page.locator(".file-preview").count():
        page.get_by_role("button", name="Clear").first.click()
        expect(page.locator("#preview")).to_have_text("")
    page.locator("input[type=file]").first.set_input_files(file)
    expect(page.locator("#preview p").first).to_be_visible()
    assert "--" not in page.locator("#preview").inner_text()
    return page.locator("#preview")


def pick(page, name, choice):
    page.get_by_label(name, exact=True).click()
    page.get_by_role("option", name=choice, exact=True).click()


def label(page, summary):
    click(page, "Label the file")
    expect(page.locator("#status")).to_contain_text(summary)
    if summary.startswith("Labelled"):
        expect(page.locator("#report a")).to_be_visible()


def download(page, folder, name="download"):
    with page.expect_download() as started:
        page.locator(f"#{name} a").click()
    started.value.save_as(file := folder / started.value.suggested_filename)
    return file


def test_the_text_tab(demo, classifier, model):
    bars, words = demo.locator("#bars"), demo.locator("#words")
    expect(demo.locator("#model")).to_contain_text("Model: tiny <model>")
    write(demo, "Text", ANGER)
    expect(bars.locator(".verdict")).to_have_text("anger")
    expect(bars.locator(".predicted")).to_have_count(1)
    mark = bars.locator(".predicted .threshold")
    expect(mark).to_have_attribute("title", f"Predicted from {classifier.settings.cutoffs[0]:.2f}")
    expect(bars).to_contain_text("predicted, and bold")

    model.is_gated = True  # an explanation that ends after an edit is not shown
    click(demo, "Show the words")
    assert model.waiting.wait(60)
    write(demo, "Text", JOY)
    model.open()
    expect(bars.locator(".verdict")).to_have_text("joy")
    demo.wait_for_timeout(300)
    expect(words.locator(".words")).to_have_count(0, timeout=1)

    write(demo, "Text", text := f"{JOY} {MARKUP}")
    write(demo, "Labels", "joy, <b>awe; any = anger, fear, joy, sadness")
    expect(bars).to_contain_text("not calibrated: <b>awe")
    click(demo, "Show the words")
    expect(words.locator(".words").first).to_have_text(text)

    write(demo, "Text", JOY)
    write(demo, "Labels", "anger")
    expect(bars.locator(".verdict")).to_have_text("no emotion")
    click(demo, "Show the words")
    expect(words).to_contain_text("no emotion")

    for typed in ("negative =", "negative: anger", "a = b = c"):
        write(demo, "Labels", typed)
        expect(bars.get_by_role("alert")).to_contain_text("Write a cluster as")
        assert "[]" not in bars.inner_text()
        write(demo, "Labels", "anger")
        expect(bars.locator(".emotion")).to_have_count(1)


def test_a_file_has_progress_and_can_be_cancelled_while_texts_are_scored(demo, model, tmp_path):
    (tmp_path / "long.txt").write_text("\n".join(f"{TEXTS[at % 40]} {at}" for at in range(900)))
    upload(demo, tmp_path / "long.txt")
    model.is_gated = True
    label(demo, "0 of 900 rows")
    model.permits.release()
    expect(demo.locator("#status")).to_contain_text(f"{CHUNK_ROWS} of 900 rows")

    click(demo, "Text", "tab")
    write(demo, "Text", ANGER)
    expect(demo.locator("#bars .pending")).to_be_visible()
    for _ in range(8):  # it gets its turn between two chunks, long before the file ends
        if demo.locator("#bars .verdict").inner_text() != "anger":
            model.permits.release()
            demo.wait_for_timeout(1000)
    expect(demo.locator("#bars .verdict")).to_have_text("anger")

    click(demo, "File", "tab")
    with demo.expect_response("**/queue/join*"):
        click(demo, "Cancel")
    demo.wait_for_timeout(1000)
    model.permits.release(2)
    expect(demo.locator("#status")).to_contain_text("Cancelled after")
    expect(demo.locator("#download")).to_be_hidden()
    model.open()
    label(demo, "Labelled 900 rows")


def test_questions_about_a_file_are_answered_on_the_page(demo, tmp_path):
    for name, content in [("empty.txt", ""), ("header.csv", "id,text\n")]:
        (tmp_path / name).write_text(content)
        expect(upload(demo, tmp_path / name).get_by_role("alert")).to_contain_text("no rows")
        label(demo, "no rows")
        expect(demo.locator("#download")).to_be_hidden()

    (tmp_path / "bare.csv").write_text(
        "".join(f'{at},"{text}"\n' for at, text in enumerate([MARKUP.replace('"', ""), *TEXTS[:5]]))
    )
    preview = upload(demo, tmp_path / "bare.csv")
    expect(preview.get_by_role("alert")).to_contain_text("untick")
    demo.get_by_label("The first row is a header").uncheck()
    expect(preview).to_contain_text("The texts are in column “column_2”")
    label(demo, "Labelled 6 rows")

    rows = [["customer", "agent"], *zip(TEXTS[:4], TEXTS[4:8], strict=True)]
    preview = upload(
        demo, workbook(tmp_path / "sheets.xlsx", May=[["text"], [JOY]], Chats=rows, June=[["text"], [JOY]])
    )
    expect(preview.get_by_role("alert")).to_contain_text("Which sheet")
    pick(demo, "Sheet", "June")
    expect(preview).to_contain_text("of sheet “June”")
    pick(demo, "Sheet", "Chats")
    expect(preview.get_by_role("alert")).to_contain_text("Which column")
    pick(demo, "Text column", "customer")
    expect(preview.locator("td.text").first).to_have_text(JOY)
    label(demo, "Labelled 4 rows from column “customer” of sheet “Chats” in sheets.xlsx")
    expect(demo.locator("#status tr").nth(2)).to_have_text(f"{ANGER}anger")
    pick(demo, "Sheet", "Chats")  # no change, so the results stay
    with demo.expect_response("**/queue/join*"):
        demo.get_by_role("heading").first.click()
    demo.wait_for_timeout(500)
    expect(demo.locator("#download a")).to_be_visible(timeout=1)

    pages = [{"data": [{"id": at, "text": text}], "meta": {"count": 1}} for at, text in enumerate(TEXTS[:3])]
    (tmp_path / "pages.jsonl").write_text("\n".join(map(json.dumps, pages)))
    expect(upload(demo, tmp_path / "pages.jsonl").get_by_role("alert")).to_contain_text("Choose under “Records”")
    pick(demo, "Records", "data")
    expect(preview).to_contain_text("The texts are in column “text”")
    label(demo, "Labelled 3 rows")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
            sheet.cell(sheet.max_row, len(row)).data_type = "s"  # text, even if it starts with =
    book.save(path)
    return path


def test_downloads_open_in_libreoffice_as_they_came(demo, tmp_path):
    if not (soffice := shutil.which("soffice")):
        pytest.skip("LibreOffice is not on the PATH")
    texts = [JOY, "Très déçu; 悲しい", "=1+1"]
    rows = [["id", "text"], *([at, text] for at, text in enumerate(texts))]
    with (tmp_path / "posts.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    downloads = []
    for source in (tmp_path / "posts.csv", workbook(tmp_path / "book.xlsx", Posts=rows)):
        upload(demo, source)
        label(demo, "Labelled 3 rows from column “text”")
        downloads.append(download(demo, tmp_path))
    assert downloads[0].read_bytes().startswith("\ufeffid;text;predicted;".encode())

    upload(demo, downloads[0])  # the demo's own download
    expect(demo.get_by_label("Prefix for the new columns")).to_have_value("new_")
    label(demo, "Labelled 3 rows")
    assert "new_predicted" in download(demo, tmp_path).read_text(encoding="utf-8")

    for file, reading in zip(downloads, (["--infilter=CSV:59,34,76"], []), strict=True):  # semicolons, quotes, UTF-8
        profile, folder = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}", tmp_path / "opened"
        writing = ["--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76", "--outdir", folder]
        subprocess.run([soffice, profile, "--headless", *reading, *writing, file], check=True, timeout=300)
        opened = list(csv.DictReader((folder / f"{file.stem}.csv").read_text(encoding="utf-8-sig").splitlines()))
        assert [row["text"].removeprefix("'") for row in opened] == texts  # and no formula ran
        assert opened[0]["predicted"] == "joy" and 0.5 < float(opened[0]["score_joy"]) <= 1


# Only the Space's own copy of the package may be found, and not the installed one.
ONLY_THE_SPACE = """
import os, runpy, sys
import demux_memo
assert os.path.dirname(demux_memo.__file__) == os.path.abspath("demux_memo")
sys.meta_path[:] = [finder for finder in sys.meta_path if "demux_memo" not in getattr(finder, "__module__", "")]
runpy.run_path(os.path.abspath("app.py"), run_name="__main__")
"""


def test_an_exported_space_runs_from_its_own_folder(page, cli, checkpoint, cache, tmp_path):
    cli("export", "-m", checkpoint, "-o", tmp_path / "space", "--format", "space")
    port = free_port()
    environment = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(tmp_path / "gradio"), "PYTHONPATH": ""}
    with running([sys.executable, "-c", ONLY_THE_SPACE], port, tmp_path / "log", tmp_path / "space", **environment):
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#bars .emotion")).to_have_count(4)
        write(page, "Text", JOY)
        write(page, "Labels", "joy, awe; bad = anger, fear")
        click(page, "Show the words")
        expect(page.locator("#words .words").first).to_have_text(JOY)

        upload(page, EXAMPLE)
        label(page, f"Labelled {len(POSTS)} rows")
        rows = list(csv.DictReader(download(page, tmp_path).read_text(encoding="utf-8").splitlines()))
        assert [row["id"] for row in rows] == [post["id"] for post in POSTS] and "score_bad" in rows[0]
        page.goto(download(page, tmp_path, "report").as_uri())
        expect(page.locator("body")).to_contain_text(f"{len(POSTS)} ")
        expect(page.locator("body")).to_contain_text("bad")
    assert page.outside == []
