"""`demux-memo serve`: the real command on loopback, and the app around a model that the test can hold up."""

import asyncio
import json
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import httpx
import numpy as np
import pytest
import uvicorn
from conftest import AWKWARD, LABELS, TEXTS
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError
from hypothesis import given
from hypothesis import strategies as st
from local_server import free_port, running
from pages import page  # noqa: F401
from playwright.sync_api import expect
from scipy.special import logit, softmax

from demux_memo import EmotionClassifier
from demux_memo.apps.server import limits
from demux_memo.apps.server.app import build_app

TOKEN = "a-token-for-this-test"
JSON = {"Content-Type": "application/json"}


@pytest.mark.slow
def test_the_command_serves_the_hubs_client_and_exits_after_its_grace_on_sigterm(checkpoint, tmp_path):
    expected = EmotionClassifier.from_pretrained(checkpoint).predict(TEXTS)
    port, log = free_port(), tmp_path / "log"
    program = "from demux_memo.apps.server import limits; limits.GRACE_SECONDS = 5"
    program += "; from demux_memo.cli.main import main; main()"
    command = [sys.executable, "-c", program, "serve", "-m", checkpoint]
    with running([*command, "--port", port], port, log, DEMUX_MEMO_TOKEN=TOKEN) as server:
        url = f"http://127.0.0.1:{port}"
        client = InferenceClient(url, token=TOKEN)
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(client.text_classification, TEXTS))
        for answer, prediction in zip(answers, expected, strict=True):
            assert {one.label: one.score for one in answer} == pytest.approx(prediction.scores, abs=0.02)
        assert [one.label for one in client.text_classification(TEXTS[0], top_k=1)] == ["joy"]
        with pytest.raises(HfHubHTTPError, match="401"):
            InferenceClient(url, token="wrong").text_classification(TEXTS[0])
        assert httpx.get(f"{url}/health", params={"inputs": "zebra"}).json() == {"status": "ok"}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        assert httpx.get(f"{url}/info", headers=headers).json()["backend"] in log.read_text()
        assert httpx.post(url, json={"inputs": {"zebra": "zebra"}}, headers=headers).status_code == 422

        body = json.dumps({"inputs": ["zebra"] * 1000}).encode()
        head = f"POST / HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {TOKEN}\r\nContent-Type: application/json\r\n"
        with socket.create_connection(("127.0.0.1", port), timeout=60) as slow, socket.socket() as deaf:
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            deaf.connect(("127.0.0.1", port))
            wide = json.dumps({"inputs": ["a"] * 1000, "labels": {"b" * 9000: "joy"}})  # an answer of 9 MB
            deaf.sendall(f"{head}Content-Length: {len(wide)}\r\n\r\n{wide}".encode())
            assert deaf.recv(12) == b"HTTP/1.1 200"  # and it reads no more
            slow.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            assert slow.recv(1000).startswith(b"HTTP/1.1 100")  # the request is in flight
            server.send_signal(signal.SIGTERM)
            wait_for(lambda: "Shutting down" in log.read_text())
            slow.sendall(body)
            status, _, content = slow.makefile("rb").read().partition(b"\r\n\r\n")
            assert status.startswith(b"HTTP/1.1 200") and len(json.loads(content)) == 1000
            assert server.wait(30) in (0, -signal.SIGTERM) and "graceful shutdown exceeded" in log.read_text()
    assert not [secret for secret in ("zebra", TEXTS[0], TOKEN) if secret in log.read_text()]


@contextmanager
def serving(app):
    """Run the app on loopback in a thread, and give its port."""
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        yield port
    finally:
        server.should_exit = True
        thread.join()


def wait_for(condition):
    assert any(condition() or threading.Event().wait(0.05) for _ in range(1200))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "example.invalid"])
def test_any_address_but_loopback_needs_a_token(cli, monkeypatch, host):
    monkeypatch.setenv("DEMUX_MEMO_TOKEN", " ")
    assert "set DEMUX_MEMO_TOKEN" in cli("serve", "--host", host, "-m", "no-such-model", status=2).err


class Held:
    """A classifier that records its batches, scores only while `go` is set, and fails on the text "poison"."""

    def __init__(self, classifier):
        self.classifier, self.batches, self.go = classifier, [], threading.Event()

    def __getattr__(self, name):
        return getattr(self.classifier, name)

    def predict(self, texts, labels, **options):
        self.batches.append(texts)
        assert self.go.wait(60)
        if "poison" in texts:
            raise RuntimeError(f"Cannot score {texts}")
        return self.classifier.predict(texts, labels, **options)


def client_of(classifier, **options):
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(build_app(classifier, "tiny", **options)), base_url="http://t"
    )


@cache
def shared_client(classifier):
    return client_of(classifier)


def post(classifier, path, body=None, content=None):
    content = json.dumps(body) if content is None else content
    return asyncio.run(shared_client(classifier).post(path, content=content, headers=JSON))


def while_busy(classifier, requests, **options):
    """Send the requests while the model is held up by another. Gives their answers, and the batches after that one."""
    model = Held(classifier)

    async def send():
        client, sent = client_of(model, **options), []
        for path, body in [("/", {"inputs": "first"}), *requests]:
            sent.append(asyncio.create_task(client.post(path, json=body)))
            await asyncio.wait(sent[-1:], timeout=0.03)
        early = [task.done() for task in sent[1:]]
        assert (await client.get("/health")).status_code == 200
        model.go.set()
        answers = await asyncio.gather(*sent[1:])
        assert (await client.post("/", json={"inputs": "last"})).status_code == 200
        return answers, early

    return *asyncio.run(send()), model.batches[1:-1]


def test_both_routes_give_the_scores_of_the_api(classifier):
    texts, labels = [*TEXTS, *AWKWARD, "", None], "joy, awe; bad = anger, fear"
    for chosen in (None, labels, {"bad": ["anger", "fear"]}):
        answers = post(classifier, "/predict", {"inputs": texts, "labels": chosen}).json()
        for answer, expected in zip(answers, classifier.predict(texts, chosen), strict=True):
            assert answer == {"predicted": expected.predicted, "scores": pytest.approx(expected.scores, abs=1e-4)}
    assert post(classifier, "/predict", {"inputs": TEXTS[0]}).json()["predicted"] == ["joy"]
    assert [len(row) for row in post(classifier, "/", {"inputs": ["a", " "]}).json()] == [len(LABELS), 0]
    assert post(classifier, "/", {"inputs": []}).json() == []
    scores = np.sort(classifier.predict([TEXTS[0]]).scores[0])[::-1]
    for name, expected in [("sigmoid", scores), ("none", logit(scores)), ("softmax", softmax(logit(scores)))]:
        (row,) = post(classifier, "/", {"inputs": TEXTS[0], "parameters": {"function_to_apply": name}}).json()
        assert [one["score"] for one in row] == pytest.approx(expected, abs=1e-4)


def test_waiting_requests_share_a_batch_and_each_gets_its_own_answer(classifier):
    requests = [("/predict", {"inputs": text}) for text in TEXTS[:6]]
    requests.insert(3, ("/predict", {"inputs": TEXTS[6], "labels": LABELS[::-1]}))
    answers, _, batches = while_busy(classifier, requests)
    assert batches == [TEXTS[:6], [TEXTS[6]]]
    for answer, (_, body) in zip(answers, requests, strict=True):
        assert answer.json()["scores"] == pytest.approx(classifier.predict(body["inputs"]).scores, abs=1e-4)


@pytest.fixture
def stepped(classifier, monkeypatch):
    """The number of windows in each of the encoder's runs. Each run waits for a permit, and holds one batch."""
    runs, permits, real = [], threading.Semaphore(0), classifier.main_backend.run_batches

    def logits(batches, count, prompt):
        batches = list(batches)
        runs.append(sum(len(batch["input_ids"]) for batch in batches))
        assert permits.acquire(timeout=60)
        return real(iter(batches), count, prompt)

    monkeypatch.setattr(classifier.main_backend, "run_batches", logits)
    monkeypatch.setattr("demux_memo.apps.turns.TURN_SECONDS", 0)
    yield runs, permits
    permits.release(10_000)


@pytest.mark.parametrize(
    "large", [" ".join(TEXTS * 3), [f"text {at}" for at in range(300)], "🎉😀" * 800], ids=range(3)
)
def test_a_short_request_waits_for_one_turn_however_many_large_ones_run(classifier, request, large):
    expected = classifier.predict([large] if isinstance(large, str) else large).scores
    runs, permits = request.getfixturevalue("stepped")

    async def send():
        client = client_of(classifier)
        sent = [asyncio.create_task(client.post("/predict", json={"inputs": large})) for _ in range(3)]
        await asyncio.to_thread(wait_for, lambda: runs)
        short = asyncio.create_task(client.post("/predict", json={"inputs": TEXTS[0]}))
        await asyncio.sleep(0.2)
        permits.release(2)
        assert (await asyncio.wait_for(short, 30)).json()["predicted"] == ["joy"]
        assert runs[1] == 1 and not any(task.done() for task in sent)
        permits.release(10_000)
        return await asyncio.gather(*sent)

    for answer in asyncio.run(send()):
        rows = [answer.json()] if isinstance(large, str) else answer.json()
        assert np.array([list(row["scores"].values()) for row in rows]) == pytest.approx(expected, abs=1e-4)


def test_a_large_request_stops_when_its_client_leaves(classifier, stepped):
    runs, permits = stepped
    body = json.dumps({"inputs": " ".join(TEXTS * 10)})
    with serving(build_app(classifier, "tiny")) as port, socket.create_connection(("127.0.0.1", port)) as client:
        head = f"POST / HTTP/1.1\r\nHost: test\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        client.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_for(lambda: runs)
    permits.release(10_000)  # the server has shut down, which it does only once the request is given up
    threading.Event().wait(0.3)
    assert len(runs) == 1


def test_labels_are_used_on_the_hubs_route(classifier):
    labels = "joy, awe; bad = anger, fear"
    (row,) = post(classifier, "/", {"inputs": TEXTS[0], "labels": labels}).json()
    expected = classifier.predict(TEXTS[0], labels).scores
    assert {one["label"]: one["score"] for one in row} == pytest.approx(expected, abs=1e-4)


def test_each_sentence_gets_the_answer_that_it_would_get_alone(classifier):
    sentences = ["Dr. Lee won the cup! 🎉", "I am furious.", "Nothing else."]
    text = "{} {}\n\n{}".format(*sentences)
    answers = post(classifier, "/predict", {"inputs": text, "unit": "sentence"}).json()
    assert [one["text"] for one in answers] == [text[one["start"] : one["end"]] for one in answers] == sentences
    for answer, alone in zip(answers, classifier.predict(sentences), strict=True):
        assert answer["scores"] == pytest.approx(alone.scores, abs=1e-4)
    several = post(classifier, "/predict", {"inputs": [None, text, "Hi."], "unit": "paragraph"}).json()
    assert list(map(len, several)) == [0, 2, 1] and several[2][0]["text"] == "Hi."


def test_intensity_is_that_of_the_api_and_only_for_those_who_ask(graded_checkpoint, classifier):
    graded, labels = EmotionClassifier.from_pretrained(graded_checkpoint, precision="fp32"), "awe; bad = anger, fear"
    bodies = [{"inputs": TEXTS[1], "labels": labels, "intensity": is_asked} for is_asked in (True, False)]
    (asked, plain), *_ = while_busy(graded, [("/predict", body) for body in bodies])
    expected = graded.predict(TEXTS[1], labels, intensity=True)
    assert asked.json()["intensities"] == pytest.approx(expected.intensities, abs=1e-4)
    assert asked.json()["valence"] == pytest.approx(expected.valence, abs=1e-4)
    assert list(plain.json()) == ["predicted", "scores"]
    large = post(graded, "/predict", {"inputs": [*TEXTS, None], "intensity": True}).json()
    assert large[1]["valence"] == pytest.approx(expected.valence, abs=1e-4) and large[-1]["valence"] is None
    refused = post(classifier, "/predict", bodies[0])
    assert refused.status_code == 422 and refused.json()["error"].endswith("fitted to graded labels.")


def test_an_answer_says_when_the_model_does_not_know_the_language(classifier, monkeypatch):
    record = replace(classifier.settings.record, languages=["en"], base_model="bert-base-uncased")
    monkeypatch.setattr(classifier, "settings", replace(classifier.settings, record=record))
    body = {
        "inputs": ["气死我了，这家公司的服务太差了！", "I am furious with this company.", "half a pair \ud83d", None]
    }
    chinese, *others = post(classifier, "/predict", body).json()
    assert "does not know this text's language" in chinese["warning"] and not any("warning" in one for one in others)
    assert ["warning" in row[0] for row in post(classifier, "/", body).json()[:2]] == [True, False]


def test_a_failure_reaches_only_its_own_request_and_logs_no_text(classifier, caplog):
    answers, *_ = while_busy(classifier, [("/", {"inputs": text}) for text in ("zebra", "poison", "zebra too")])
    assert [answer.status_code for answer in answers] == [200, 500, 200]
    assert "RuntimeError" in caplog.text and "zebra" not in caplog.text and "['poison']" not in caplog.text


def test_a_full_queue_answers_503_at_once(classifier, monkeypatch):
    answers, early, _ = while_busy(classifier, [("/", {"inputs": "a"})] * 3, max_queue=3)
    assert [answer.status_code for answer in answers] == [200, 200, 503] and early == [False, False, True]
    assert answers[2].headers["Retry-After"]
    monkeypatch.setattr(limits, "MAX_QUEUE_SIZE", 1000)
    answers, early, _ = while_busy(classifier, [("/", {"inputs": "a " * 250})] * 2)
    assert [answer.status_code for answer in answers] == [200, 503] and early == [False, True]


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": "a" * (limits.MAX_TEXT_SIZE + 1)},
        {"inputs": ["a"] * (limits.MAX_TEXTS + 1)},
        {"inputs": ["a" * limits.MAX_TEXT_SIZE] * 11},
        {"inputs": "a" * limits.MAX_TEXT_SIZE, "labels": "awe"},
        {"inputs": "a", "labels": "a" * limits.MAX_LABEL_CHARACTERS},
        {"inputs": " " * limits.MAX_BODY_BYTES},
        {"inputs": "Hi\n\n" * (limits.MAX_UNITS + 1), "unit": "paragraph"},
        {"inputs": "Hi\n\n" * 2000, "unit": "paragraph", "labels": {"b" * 9000: "joy"}},
    ],
    ids=range(8),
)
def test_a_request_past_a_limit_gets_413_without_the_model(classifier, body):
    model = Held(classifier)
    assert post(model, "/predict", body).status_code == 413 and not model.batches


@pytest.mark.parametrize(
    "build",
    [
        lambda: '{"inputs": [' + '{"text": "a"},' * 250_000 + "{}]}",
        lambda: '{"inputs": [' + "1," * 2_000_000 + "1]}",
        lambda: '{"inputs": "a", "labels": [' + "[]," * 2_000_000 + "1]}",
        lambda: json.dumps({"inputs": "a", **{str(key): 1 for key in range(200_000)}}),
        lambda: '{"inputs": "' + '\\"' * 2_000_000,
        lambda: '""' * 4_000_000,
    ],
    ids=range(6),
)
def test_a_huge_wrong_body_is_refused_at_once(classifier, build):
    content, start = build(), time.process_time()
    assert post(classifier, "/predict", content=content).status_code in (413, 422)
    assert time.process_time() - start < 1


def test_commas_and_brackets_inside_texts_do_not_count_as_values(classifier):
    assert post(classifier, "/", {"inputs": ['\\", [{'] * limits.MAX_TEXTS, "options": {"a": 1}}).status_code == 200


def test_a_body_that_stalls_gets_408(classifier, monkeypatch):
    monkeypatch.setattr("demux_memo.apps.server.guards.MAX_BODY_SECONDS", 0.05)

    async def stalled():
        yield b'{"inputs": '
        await asyncio.sleep(30)

    assert post(classifier, "/", content=stalled()).status_code == 408


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("/", b'{"inputs": "a",}', "not valid JSON at character 1"),
        ("/", b"\xff\xfe", "not UTF-8"),
        ("/", b"[" * 3000, "not valid JSON at character 3,001"),
        ("/", b'{"inputs": ' + b"[" * 3000 + b"]" * 3000 + b"}", "inputs[0] must be a text"),
        ("/", b'["a"]', "not a JSON object"),
        ("/", b"", "not a JSON object"),
        ("/", b'{"text": "a"}', 'The body has no "inputs"'),
        ("/", b'{"inputs": 3}', "inputs must be a text, or a list of texts, and it is 3."),
        ("/", b'{"inputs": ["a", 5]}', "inputs[1] must be a text, and it is 5."),
        ("/", b'{"inputs": "a", "parameters": {"top_k": 0}}', "parameters.top_k must be a whole number of 1 or more"),
        ("/", b'{"inputs": "a", "parameters": {"labels": "joy"}}', "does not take parameters.labels"),
        ("/predict", b'{"inputs": "a", "label": "joy"}', "does not take label."),
        ("/predict", b'{"inputs": "a", "labels": {"bad": ["fear", {}]}}', "labels.bad[1] must be a text, and it is an"),
        ("/predict", b'{"inputs": "a", "labels": "negative ="}', "Write a cluster as"),
        ("/predict", b'{"inputs": "a", "labels": "\\ud83d"}', "not valid Unicode"),
        ("/", b'{"inputs": "a", "unit": "sentence"}', "Send the request to /predict"),
        ("/predict", b'{"inputs": "a", "unit": "word"}', 'unit must be "text", "sentence" or "paragraph"'),
    ],
    ids=range(17),
)
def test_a_malformed_request_gets_plain_words(classifier, path, content, message):
    answer = post(classifier, path, content=content)
    assert answer.status_code in (400, 422) and message in answer.json()["error"]


def test_a_browser_is_led_to_the_docs_page(classifier):
    def get(path):
        return asyncio.run(client_of(classifier).get(path, follow_redirects=True))

    assert get("/").url.path == "/docs" and get("/").status_code == 200
    for path, status in [("/predict", 405), ("/nothing", 404)]:
        assert get(path).status_code == status and "POST /predict" in get(path).json()["error"]


WORDS = st.text(st.characters(), max_size=20)
VALUES = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner))


@given(st.sampled_from(["/", "/predict"]), WORDS | VALUES, VALUES)
def test_no_json_is_a_server_error(classifier, path, inputs, labels):
    assert post(classifier, path, {"inputs": inputs, "labels": labels}).status_code in (200, 413, 422)


@pytest.mark.slow
def test_the_openapi_page_needs_nothing_from_elsewhere(page, classifier):  # noqa: F811
    with serving(build_app(classifier, "tiny", TOKEN)) as port:
        page.goto(f"http://127.0.0.1:{port}/")
        expect(page.locator(".opblock-summary-path")).to_have_text(["/", "/predict", "/info", "/health"])
        expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
        assert page.outside == []
