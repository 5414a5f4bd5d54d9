"""Renew docs/demo.png: the demo's Text tab in headless Chromium, with an explanation."""

import shutil
from pathlib import Path

from common import arguments
from playwright.sync_api import sync_playwright

from demux_memo import EmotionClassifier
from demux_memo.apps.demo.app import launch
from demux_memo.starters import DEFAULT_MODEL

args = arguments(__doc__, model=DEFAULT_MODEL, output=str(Path(__file__).parent.parent / "docs" / "demo.png"))
app = launch(EmotionClassifier.from_pretrained(args.model), args.model, block=False)
with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
    page = browser.new_page(viewport={"width": 1000, "height": 600})
    page.set_default_timeout(120_000)
    page.goto(app.local_url)
    page.locator("#bars .verdict").wait_for()
    page.get_by_role("button", name="Show the words").click()
    page.locator("#words p").first.wait_for()
    page.mouse.move(0, 0)
    page.wait_for_timeout(1000)  # for the busy sign to fade
    page.screenshot(path=args.output, full_page=True)
app.close()
