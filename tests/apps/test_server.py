"""`demux-memo serve`: the real command on loopback, and the app around a model that the test can hold up."""

import asyncio
import json
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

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


def test_the_command_serves_the_hubs_client_and_finishes_its_requests_on_sigterm(checkpoint, cache, tmp_path):
    expected = EmotionClassifier.from_pretrained(checkpoint).predict(TEXTS)
    port, log = free_port(), tmp_path / "log"
    command = [sys.executable, "-c", "from demux_memo.cli.main import main; main()", "serve", "-m", checkpoint]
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
        with socket.create_connection(("127.0.0.1", port), timeout=60) as slow:
            slow.sendall(f"{head}Expect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n".encode())
            assert slow.recv(1000).startswith(b"HTTP/1.1 100")  # the request is in flight
            server.send_signal(signal.SIGTERM)
            wait_for(lambda: "Shutting down" in log.read_text())
            slow.sendall(body)
            status, _, content = slow.makefile("rb").read().partition(b"\r\n\r\n")
        assert status.startswith(b"HTTP/1.1 200") and len(json.loads(content)) == 1000
        assert server.wait(60) in (0, -signal.SIGTERM)
    assert not [secret for secret in ("zebra", TEXTS[0], TOKEN) if secret in log.read_text()]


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

    def score(self, texts, labels):
        self.batches.append(texts)
        assert self.go.wait(60)
        if "poison" in texts:
            raise RuntimeError(f"Cannot score {texts}")
        return self.classifier.score(texts, labels)


def client_of(classifier, **options):
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(build_app(classifier, "tiny", **options)), base_url="http://t"
    )


def post(classifier, path, body=None, content=None):
    content = json.dumps(body) if content is None else content
    return asyncio.run(client_of(classifier).post(path, content=content, headers=JSON))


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


def test_a_small_request_passes_a_large_one(classifier):
    large = [f"text {at}" for at in range(1000)]
    answers, _, batches = while_busy(classifier, [("/", {"inputs": large}), ("/", {"inputs": "small"})])
    assert "small" in batches[0] and len(batches) > 5 and len(answers[0].json()) == len(large)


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
    ],
)
def test_a_request_past_a_limit_gets_413_without_the_model(classifier, body):
    model = Held(classifier)
    assert post(model, "/predict", body).status_code == 413 and not model.batches


def test_a_body_that_stalls_gets_408(classifier, monkeypatch):
    monkeypatch.setattr("demux_memo.apps.server.guards.MAX_BODY_SECONDS", 0.05)

    async def stalled():
        yield b'{"inputs": '
        await asyncio.sleep(30)

    assert post(classifier, "/", content=stalled()).status_code == 408


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("/", b"not json"),
        ("/", b"\xff\xfe"),
        ("/", b"[" * 100_000),
        ("/", b'{"inputs": 3}'),
        ("/", b'{"inputs": "a", "parameters": {"top_k": 0}}'),
        ("/predict", b'{"inputs": "a", "label": "joy"}'),
        ("/predict", b'{"inputs": "a", "labels": "negative ="}'),
        ("/predict", b'{"inputs": "a", "labels": "\\ud83d"}'),
    ],
    ids=range(8),
)
def test_a_malformed_request_gets_a_message(classifier, path, content):
    answer = post(classifier, path, content=content)
    assert answer.status_code in (400, 422) and answer.json()["error"]


WORDS = st.text(st.characters(), max_size=20)
VALUES = st.recursive(st.none() | st.integers() | WORDS, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner))


@given(st.sampled_from(["/", "/predict"]), WORDS | VALUES, VALUES)
def test_no_json_is_a_server_error(classifier, path, inputs, labels):
    assert post(classifier, path, {"inputs": inputs, "labels": labels}).status_code in (200, 413, 422)


def test_the_openapi_page_needs_nothing_from_elsewhere(page, classifier):  # noqa: F811
    port = free_port()
    server = uvicorn.Server(uvicorn.Config(build_app(classifier, "tiny", TOKEN), port=port, log_config=None))
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        wait_for(lambda: server.started)
        page.goto(f"http://127.0.0.1:{port}/docs")
        expect(page.locator(".opblock-summary-path")).to_have_text(["/", "/predict", "/info", "/health"])
        expect(page.get_by_role("button", name="Authorize", exact=True)).to_be_visible()
        assert page.outside == []
    finally:
        server.should_exit = True
        thread.join()
