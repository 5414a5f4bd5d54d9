"""`sample` and `report`, on scores that are written here, so that the truth is known."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import EXAMPLE, LABELS
from hypothesis import given
from hypothesis import strategies as st

from demux_memo import InputError, report, sample

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> $x^$'
FILLERS = ["on my way to Denver", "after the morning flight", "at gate twelve", "with the whole family", "this week"]


def scored(texts, **labels):
    """A frame as `predict` writes it, from each label's decisions."""
    predicted = [";".join(name for name, has in labels.items() if has[at]) for at in range(len(texts))]
    scores = {f"score_{name}": np.where(has, 0.9, 0.05) for name, has in labels.items()}
    return pd.DataFrame({"text": texts, "predicted": predicted, **scores})


@pytest.fixture(scope="module")
def corpus():
    """Kestrel's callers are angry about holding, and everyone's in March about bags. The model overrates fear."""
    random, size = np.random.default_rng(0), 3000
    airline, month = random.choice(["Kestrel", "Northwind", "Bluefin"], size), random.integers(1, 7, size)
    holds = random.random(size) < np.where(airline == "Kestrel", 0.4, 0.05)
    bags = ~holds & (random.random(size) < np.where(month == 3, 0.5, 0.05))
    anger, joy, fear = holds | bags, ~(holds | bags) & (random.random(size) < 0.3), random.random(size) < 0.03
    topics = np.select(
        [holds, bags, joy], ["Furious, still on hold", "So angry about my lost bag", "Lovely crew"], "Ok"
    )
    texts = [f"@{airline[at]} {topics[at]}, {random.choice(FILLERS)} {at}" for at in range(size)]
    frame = scored(texts, anger=anger, fear=fear | (random.random(size) < 0.22), joy=joy)
    frame.insert(0, "airline", airline)
    frame.insert(0, "date", [f"2024-{one:02}-{at % 28 + 1:02}" for at, one in enumerate(month)])
    truth = pd.DataFrame({"anger": anger, "fear": fear, "joy": joy}, index=texts)
    return frame, truth


def checked(sheet, truth):
    return sheet.assign(gold=[", ".join(truth.columns[truth.loc[text]]) or "none" for text in sheet["text"]])


@pytest.fixture(scope="module")
def found(corpus):
    frame, truth = corpus
    return report(frame, checked(sample(frame), truth), by=["airline", "date"], period="month", model_name=MARKUP)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl", "parquet"])
def test_the_loop_corrects_an_overrated_label(cli, corpus, tmp_path, kind):
    frame, truth = corpus
    frame.to_csv(source := tmp_path / "labelled.csv", index=False)
    cli("sample", "-i", source, "-o", sheet := tmp_path / f"sheet.{kind}")
    assert "fill in 'gold'" in cli("report", "-i", source, "--gold", sheet, "-o", tmp_path / "r.json", status=2).err
    read = {"csv": pd.read_csv, "xlsx": lambda path: pd.read_excel(path, engine="openpyxl"), "parquet": pd.read_parquet}
    rows = read.get(kind, lambda path: pd.read_json(path, lines=True))(sheet)
    assert list(rows) == [*frame, "gold"] and len(rows) == 200 and rows["gold"].dropna().eq("").all()

    checked(rows.assign(text=rows["text"].str.lstrip("'")), truth).to_csv(tmp_path / "checked.csv", index=False)
    cli("report", "-i", source, "--gold", tmp_path / "checked.csv", "-o", tmp_path / "r.json")
    result = json.loads((tmp_path / "r.json").read_text())
    for label, share in result["prevalence"].items():
        assert share["low"] <= truth[label].mean() <= share["high"] and share["corrected"]
    assert result["prevalence"]["fear"]["high"] < 0.08 < 0.2 < result["prevalence"]["fear"]["labelled"]
    assert (result["checked"], result["cautions"]) == (200, [])


def test_a_sample_is_seeded_uniform_and_grows_from_its_start(cli, tmp_path):
    frame = pd.DataFrame({"n": range(2000), "text": [f"post {at}" if at % 2 else None for at in range(2000)]})
    first = sample(frame)
    assert first["n"].is_unique and (first["n"] % 2).all() and abs(first["n"].mean() - 1000) < 120
    assert sample(frame, rows=300)[:200].equals(first) and not sample(frame, seed=1).equals(first)
    assert len(sample(frame, rows=5000)) == 1000
    with pytest.raises(InputError, match="already has a column 'gold'"):
        sample(first)
    cli("sample", "-i", EXAMPLE, "-o", tmp_path / "sheet.csv")
    assert "--overwrite" in cli("sample", "-i", EXAMPLE, "-o", tmp_path / "sheet.csv", status=2).err


def test_only_the_checked_rows_of_a_gold_column_count(corpus):
    frame, truth = corpus
    gold = checked(frame, truth)["gold"].where(frame.index % 15 == 0)
    result = report(frame.assign(gold=gold))
    assert result.checked == result.accuracy.scores["examples"] == 200
    assert result.accuracy.scores["per_label"]["anger"]["f1"] == 1
    with pytest.raises(InputError, match="--blanks"):
        report(frame.assign(gold=gold.replace("none", None)))
    with pytest.raises(InputError, match=r"line 1: unknown label 'angre'\. Did you mean 'anger'"):
        report(frame.assign(gold=gold.mask(frame.index == 0, "angre")))
    assert report(frame.assign(gold="")).checked == report(frame.assign(label="positive")).checked == 0


def test_checked_rows_must_be_a_random_sample_of_the_corpus(corpus):
    frame, truth = corpus
    with pytest.raises(InputError, match="line 1: this text is not in"):
        report(frame[100:], checked(frame[:50], truth))
    chosen = checked(frame[frame["score_anger"] > 0.5][:100], truth)
    assert "random sample" in report(frame, chosen).cautions[-1]


def test_copies_of_a_checked_text_are_told_apart_by_their_other_cells():
    frame = scored(["Thanks!"] * 40, joy=[True] * 40).assign(shop=["north", "south"] * 20)
    result = report(frame, frame[1::2].assign(gold="joy"), by="shop")
    assert {group.name: group.checked for group in result.breakdowns[0].groups} == {"north": 0, "south": 20}


def test_findings_name_what_differs_and_why(found):
    assert found.findings[0].startswith("The commonest emotions are anger") and "no emotion" in found.findings[1]
    why = {one.group: [phrase.phrase for phrase in one.why.phrases] for one in found.differences if not one.within}
    assert why["Kestrel"] == ["on hold"] and why["2024-03"] == ["lost bag"]
    assert any("March 2024, anger is higher" in one and "“lost bag”" in one for one in found.findings)
    assert {phrase.phrase for phrase in found.why["anger"].phrases} == {"on hold", "lost bag"}
    first, second, *_ = found.why["anger"].examples
    assert ("on hold" in first) != ("on hold" in second)
    assert not any(gap.label == "fear" for one in found.differences for gap in one.gaps)


def test_the_dataframe_has_the_numbers_of_the_json(found):
    table, result = found.to_pandas(), found.to_dict()
    assert [(one["column"], one["within"], len(one["groups"])) for one in result["breakdowns"]] == [
        ("airline", None, 3),
        ("date", None, 6),
        ("date", "airline", 18),
    ]
    assert len(table) == (1 + 3 + 6 + 18) * 4
    assert table.query("by == '' and label == 'joy'")["low"].item() == result["prevalence"]["joy"]["low"]


def test_chance_is_not_reported():
    random, reports = np.random.default_rng(0), []
    for _ in range(10):
        texts = [" ".join(f"word{one}" for one in random.integers(200, size=8)) for _ in range(600)]
        frame = scored(texts, **{label: random.random(600) < 0.2 for label in LABELS})
        reports.append(report(frame.assign(shop=random.integers(20, size=600)), by="shop"))
    assert sum(bool(one.differences) for one in reports) <= 1
    assert sum(bool(why.phrases) for one in reports for why in one.why.values()) <= 8
    assert sum("By shop, nothing differs beyond chance." in one.findings for one in reports) >= 9


def test_a_gap_that_the_checked_rows_refute_is_dropped():
    shop = np.array(["north", "south"] * 1000)
    frame = scored([f"post {at}" for at in range(2000)], anger=(shop == "north") & (np.arange(2000) % 5 < 4))
    frame = frame.assign(shop=shop)
    assert report(frame, by="shop").differences
    sheet = sample(frame).assign(gold=["anger", "none", "none"] * 66 + ["none"] * 2)
    assert not report(frame, sheet, by="shop").differences


@pytest.mark.parametrize(
    ("angry", "calm", "topic"),
    [
        ("我很生气，行李又丢了@airline", "今天的航班准时起飞", "行李"),
        ("最悪です。荷物を紛失されました", "飛行機は定刻に出発しました", "荷物"),
        ("โกรธมากกระเป๋าหายอีกแล้ว", "เที่ยวบินออกตรงเวลา", "กระเป๋า"),
        ("Thanks to Amazon for the toll, I am livid", "The parcel is on its way", "amazon for the toll"),
        ("Estoy furioso con la maleta perdida", "El vuelo sale a las ocho", "maleta perdida"),
    ],
)
def test_phrases_in_other_languages(angry, calm, topic):
    why = report(scored([angry] * 20 + [calm] * 60, anger=np.arange(80) < 20)).why["anger"]
    assert len(why.phrases) == 1 and topic in why.phrases[0].phrase and why.phrases[0].texts == 20
    assert why.examples == [angry]


def groups(values, name="when", **options):
    frame = scored(["a post"] * len(values), joy=[True] * len(values)).assign(**{name: values})
    return [group.name for group in report(frame, by=name, **options).breakdowns[0].groups]


DATE_FORMS = [
    "{:%Y-%m-%d}",
    "{:%Y-%m-%dT%H:%M:%S.000Z}",
    "{:%Y/%m/%d %H:%M -0800}",
    "{:%B %d, %Y}",
    "{:%d %b %Y, %I:%M %p}",
    "{:%a %b %d %H:%M:%S +0000 %Y}",
    "{:%a, %d %b %Y %H:%M:%S GMT}",
    "{:%d.%m.%Y}",
    "{:%m/%d/%y %H:%M}",
    "{:%Y%m%d}",
    "{:%Y-%m}",
    "{:%b %Y}",
    "seconds",
    "milliseconds",
]


@pytest.mark.parametrize("form", DATE_FORMS)
def test_dates_are_in_order(form):
    times = [datetime(*day, 13, 5, tzinfo=UTC) for day in [(2024, 5, 15)] * 3 + [(2023, 12, 2), (2024, 1, 31)]]
    unit = {"seconds": 1, "milliseconds": 1000}.get(form)
    values = [int(time.timestamp() * unit) if unit else form.format(time) for time in times]
    assert groups([*values, None], "created", period="month") == ["2023-12", "2024-01", "2024-05", "(missing)"]


def test_periods():
    days = ["2023-12-31", "2024-01-01", "2024-01-07"]
    assert groups(days, period="day") == groups(days) == days
    assert groups(days, period="week") == ["2023-12-25", "2024-01-01"]
    assert groups(days, period="year") == groups([2024, 2023, 2024], "year") == ["2023", "2024"]
    assert groups(["2024-06", "2024-05", "2024-06"]) == ["2024-05", "2024-06"]
    with pytest.raises(InputError, match="--date-format"):
        groups(["03/04/2024", "05/04/2024"])
    assert groups(["03/04/2024", "05/04/2024"], date_format="%d/%m/%Y") == ["2024-04-03", "2024-04-05"]
    with pytest.raises(InputError, match="need a column of dates"):
        groups(["north", "south"], period="week")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([5, 5, 5, 1, 10, 3.5, None], ["1", "3.5", "5", "10", "(missing)"]),
        (["5 stars", "5 stars", "1 star", "3 stars"], ["1 star", "3 stars", "5 stars"]),
        (["Friday", "Monday", "Friday"], ["Monday", "Friday"]),
        (["4.2.10", "4.2.11", "4.2.11"], ["4.2.11", "4.2.10"]),
        (["Mayfair", "Decatur", "Decatur"], ["Decatur", "Mayfair"]),
    ],
)
def test_ratings_are_in_order_and_names_by_size(values, expected):
    assert groups(values, "kind") == expected


def test_many_values_become_ranges_or_other():
    assert groups(list(range(80)), "age")[:2] == ["0 to 9", "10 to 19"]
    assert groups([f"user {at}" for at in range(80)], "author")[39:] == ["user 39", "(other)"]


@given(st.lists(st.none() | st.text(max_size=12) | st.integers() | st.floats() | st.dates(), min_size=1, max_size=8))
def test_any_column_splits_the_rows_or_is_refused(values):
    frame = scored([str(value) for value in values], joy=np.arange(len(values)) % 2 == 0)
    try:
        result = report(frame.assign(time=pd.Series(values, dtype=object)), by="time", text_column="text")
    except InputError:
        return
    assert sum(group.texts for group in result.breakdowns[0].groups) == len(values)
    json.dumps(result.to_dict(), allow_nan=False)


def test_labels_come_from_the_files_own_scores(cli, corpus, tmp_path):
    frame, _ = corpus
    frame.assign(author=[{"team": name} for name in frame["airline"]]).to_json(
        source := tmp_path / "a.jsonl", orient="records", lines=True
    )
    arguments = ["report", "-i", source, "--overwrite", "-o"]
    cli(*arguments, tmp_path / "r.json", "--labels", "joy; bad = anger, fear", "--by", "author.team", "--by", "date")
    result = json.loads((tmp_path / "r.json").read_text())
    assert result["prevalence"]["bad"]["estimate"] == frame["predicted"].str.contains("anger|fear").mean()
    assert [one["column"] for one in result["breakdowns"]] == ["author.team", "date", "date"]
    assert "pass --model" in cli(*arguments, tmp_path / "r.json", "--labels", "awe", status=2).err
    assert "Use .html" in cli(*arguments, tmp_path / "r.csv", status=2).err


def test_raw_texts_are_labelled_and_the_model_is_named(cli, checkpoint, tmp_path):
    arguments = ["report", "-i", EXAMPLE, "-o", tmp_path / "r.html", "-m", checkpoint, "--precision", "fp32"]
    cli(*arguments)
    page = (tmp_path / "r.html").read_text()
    assert "40 model-labelled texts" in page and "Model: <b>demux</b>" in page and str(checkpoint) not in page
    assert "--overwrite" in cli(*arguments, status=2).err


def test_an_unchecked_page_says_so_first():
    page = report(scored(["a post", "another"], joy=[False, False])).to_html()
    assert page.index("These figures are the model") < page.index("demux-memo sample") < page.index("Findings")


def test_the_page_fits_a_phone_and_keeps_text_as_text(corpus, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    frame, truth = corpus
    sheet = checked(sample(frame), truth)
    frame = frame.replace({"airline": {"Kestrel": MARKUP, "Bluefin": "طيران 航空" + "x" * 80}})
    frame = pd.concat([frame, scored([MARKUP, "أنا سعيد جدا"], anger=[0, 0], fear=[0, 0], joy=[0, 0])])
    frame = frame.assign(score_love=np.where(frame["text"].isin([MARKUP, "أنا سعيد جدا"]), 0.9, 0))
    frame.loc[frame["score_love"] > 0, "predicted"] = "love"
    report(frame, sheet, by=["airline", "date"], model_name=MARKUP).save(tmp_path / "report.html")
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        for width in (390, 1200):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator("svg").first.bounding_box()["width"] > 300
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=Path(folder) / f"report-{width}.png", full_page=True)
        assert MARKUP in page.locator("#why .post").all_inner_texts()
        assert page.get_by_text("أنا سعيد جدا").evaluate("post => getComputedStyle(post).direction") == "rtl"
        assert (page.evaluate("window.ran"), page.locator("img, script").count(), len(requests)) == (None, 0, 1)
