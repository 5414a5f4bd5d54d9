"""The compiled back end: when it is used, how close it stays to fp32, and its cache."""

import json
import multiprocessing
import pickle
import shutil
import signal
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from conftest import AWKWARD, EXAMPLE, LABELS, TEXTS, fail_at_fsync, jsonl, run_python
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import FAMILIES
from torch.utils._python_dispatch import TorchDispatchMode

from demux_memo import EmotionClassifier, InputError, build_model
from demux_memo.checkpoints.load import load_checkpoint

pytest.importorskip("demux_memo.inference.backends.openvino.runtime", reason="needs OpenVINO")

DISTINCT = [f"{text} {number}" for number in range(30) for text in TEXTS]


@pytest.fixture(scope="module")
def compiled(checkpoint):
    return EmotionClassifier.from_pretrained(checkpoint, precision="int8")  # other tests share this build


def test_int8_stays_close_to_fp32(compiled, classifier):
    quick, exact = compiled.predict(DISTINCT + AWKWARD), classifier.predict(DISTINCT + AWKWARD)
    assert compiled.backend in ("OpenVINO int8", "OpenVINO mixed int8")
    assert 0 < np.abs(quick.scores - exact.scores).mean() <= 0.01
    assert (quick.decisions == exact.decisions).mean() >= 0.99


@given(st.lists(st.sampled_from([*TEXTS, *AWKWARD, None]), min_size=1, max_size=12))
def test_the_batch_changes_no_score(compiled, texts):
    alone = np.concatenate([compiled.predict([text]).scores for text in texts])
    np.testing.assert_allclose(compiled.predict(texts).scores, alone, atol=1e-4)


@pytest.mark.parametrize("words", ["awe", "awe, mild envy, relief", "a, b, c, d, e, f, g, h, i, j, k, l"])
def test_new_words_run_in_the_same_graph(compiled, classifier, words):
    mixed = compiled.predict(DISTINCT, f"joy, {words}").scores
    np.testing.assert_array_equal(mixed[:, 0], compiled.predict(DISTINCT).scores[:, 2])
    assert 0 < np.abs(mixed[:, 1:] - classifier.predict(DISTINCT, words).scores).mean() <= 0.01
    assert "torch_backend" not in vars(compiled)


@pytest.mark.slow
def test_new_words_that_fail_their_own_check_run_on_torch(checkpoint, cache, monkeypatch):
    from demux_memo.inference.agreement import Agreement

    def agreement(scores, exact, cutoffs):
        return Agreement(0, 1, 0) if len(cutoffs) == len(LABELS) else Agreement(1, 0, 1)

    monkeypatch.setattr("demux_memo.inference.backends.openvino.build.agreement", agreement)
    quick, slow = EmotionClassifier(checkpoint, device="cpu"), EmotionClassifier(*load_checkpoint(checkpoint), "cpu")
    assert quick.backend == "OpenVINO int8"
    np.testing.assert_array_equal(quick.predict(TEXTS, "awe").scores, slow.predict(TEXTS, "awe").scores)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["bert", "mpnet"])
def test_the_layout_for_cpus_without_vnni_stays_close_to_fp32(train, backbone, cache, tmp_path, monkeypatch, family):
    from demux_memo.inference.backends.openvino.products import Convolutions

    monkeypatch.setattr("demux_memo.inference.backends.openvino.candidates.quickest_products", Convolutions)
    monkeypatch.setattr("demux_memo.inference.backends.openvino.candidates.half_floats", lambda: None)  # nor bf16
    monkeypatch.setattr("demux_memo.inference.backends.openvino.quantization.OUTLIER_GAIN", 1)
    options = "--num_train_epochs 40 --learning_rate 5e-3 --eval_strategy no --save_strategy no --bf16 false"
    train("--model_name_or_path", backbone(family), "--validation_file", EXAMPLE, *options.split())
    quick, exact = (EmotionClassifier.from_pretrained(tmp_path / "run", precision=one) for one in ("int8", "fp32"))
    assert quick.backend.endswith("int8") and "Convolution" in next(cache.glob("*/graph.xml")).read_text()
    got, expected = quick.predict(DISTINCT), exact.predict(DISTINCT)
    assert 0.1 < expected.decisions.mean() < 0.9  # both decisions occur, so a wrong one would show
    assert np.abs(got.scores - expected.scores).mean() <= 0.01 and (got.decisions == expected.decisions).mean() >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize(("torch_seconds", "backend"), [(100.0, "OpenVINO"), (0.0, "torch")])
def test_on_arm_the_quicker_back_end_wins(checkpoint, classifier, cache, monkeypatch, torch_seconds, backend):
    from demux_memo.inference.backends.openvino import build

    timed = build._seconds
    monkeypatch.setattr(build, "is_x86", lambda: False)
    monkeypatch.setattr(
        build, "_seconds", lambda model, runs: torch_seconds if hasattr(model, "model") else timed(model, runs)
    )
    chosen = EmotionClassifier.from_pretrained(checkpoint, "cpu")
    assert chosen.backend.startswith(backend)
    assert np.abs(chosen.predict(TEXTS).scores - classifier.predict(TEXTS).scores).mean() <= 0.01
    assert EmotionClassifier.from_pretrained(checkpoint, "cpu", "int8").backend.startswith("OpenVINO")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "options"),
    [(family, {}) for family in FAMILIES] + [("bert", {"model_type": "memo", "memo_head": "mlm"})],
)
def test_every_family_compiles(backbone, cache, tmp_path, family, options):
    for part in build_model(backbone(family), LABELS, **options):
        part.save_pretrained(tmp_path / "model")
    quick, exact = (EmotionClassifier.from_pretrained(tmp_path / "model", precision=one) for one in ("int8", "fp32"))
    assert quick.backend.startswith("OpenVINO")
    assert np.abs(quick.predict(TEXTS + AWKWARD).scores - exact.predict(TEXTS + AWKWARD).scores).mean() <= 0.01


@pytest.mark.slow
def test_the_first_use_compiles_and_gives_what_later_ones_give(cli, checkpoint, cache):
    command = ("predict", "--device", "cpu", "-m", checkpoint, TEXTS[0])
    first = cli(*command)
    assert "Compiling" in first.err and "Back end: OpenVINO" in first.err
    classifier = EmotionClassifier.from_pretrained(checkpoint, "cpu")
    assert pickle.loads(pickle.dumps(classifier)).predict(TEXTS[0]) == classifier.predict(TEXTS[0])
    assert EmotionClassifier.from_pretrained(checkpoint, precision="fp32").backend == "torch fp32"

    script = "import sys; from demux_memo.cli.main import main; main();"
    script += "print([one for one in ('torch', 'transformers', 'openvino_telemetry') if one in sys.modules])"
    assert jsonl(run_python("-c", script, *command)) == [*jsonl(first.out), []]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_gives_the_same_scores(compiled):
    expected = compiled.predict(DISTINCT).scores

    def label():
        sys.exit(not np.array_equal(compiled.predict(DISTINCT).scores, expected))

    child = multiprocessing.get_context("fork").Process(target=label, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.slow
def test_ctrl_c_while_openvino_is_imported_ends_the_command(checkpoint):
    script = f"""
import signal, sys
class Swallow:  # as its extension modules do
    def find_spec(self, name, path, target=None):
        if name == "openvino.frontend":
            try:
                signal.raise_signal({signal.SIGINT.value})
            except KeyboardInterrupt:
                pass
signal.signal({signal.SIGINT.value}, signal.default_int_handler)
sys.meta_path.insert(0, Swallow())
from demux_memo.cli.main import main
print(main())
"""
    assert run_python("-c", script, "predict", "--device", "cpu", "-m", checkpoint, "fine") == "130\n"


@pytest.mark.slow
def test_processes_that_start_together_build_once(checkpoint, cache):
    command = [sys.executable, "-c", "from demux_memo.cli.main import main; main()", "predict", "-m", checkpoint]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([*command, "--precision", "int8", TEXTS[0]], **pipes) for _ in range(2)]
    outs, errs = zip(*(process.communicate() for process in processes), strict=True)
    assert outs[0] == outs[1] and jsonl(outs[0])[0]["predicted"] == ["joy"]
    assert "".join(errs).count("Compiling") == 1


@pytest.mark.slow
def test_a_damaged_build_or_a_changed_checkpoint_is_not_used(checkpoint, cache, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "model")
    before = EmotionClassifier.from_pretrained(folder, precision="int8").predict(TEXTS).scores
    (weights,) = cache.glob("compiled-*/graph.bin")
    weights.unlink()
    weights.write_bytes(bytes(1000))
    np.testing.assert_array_equal(EmotionClassifier(folder, device="cpu").predict(TEXTS).scores, before)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"thresholds": [0.0] * 4}))
    assert EmotionClassifier.from_pretrained(folder).predict(TEXTS).decisions.all()


@pytest.mark.slow
def test_a_model_that_fails_the_check_gets_a_higher_precision(checkpoint, classifier, cache, monkeypatch):
    monkeypatch.setattr("demux_memo.inference.agreement.MOST_SCORE_DIFFERENCE", 1e-6)
    careful = EmotionClassifier.from_pretrained(checkpoint, precision="int8")
    assert careful.backend == "OpenVINO fp32"
    np.testing.assert_allclose(careful.predict(AWKWARD).scores, classifier.predict(AWKWARD).scores, atol=1e-4)


@pytest.mark.slow
def test_a_cache_that_cannot_be_written_changes_no_score(checkpoint, compiled, cache):
    cache.parent.write_text("a file where the folder should be")
    assert EmotionClassifier.from_pretrained(checkpoint, "cpu").predict(TEXTS[0]) == compiled.predict(TEXTS[0])


@pytest.mark.parametrize("error", [RuntimeError("unknown operator"), OSError("No space left on device")])
def test_only_the_model_and_never_the_disk_sends_a_job_to_torch(checkpoint, cache, monkeypatch, error):
    monkeypatch.setattr("torch.export.export", Mock(side_effect=error))
    if isinstance(error, RuntimeError):
        assert EmotionClassifier.from_pretrained(checkpoint, "cpu").backend.startswith("torch")
    with pytest.raises(InputError, match=f"could not be compiled.*{error}"):
        EmotionClassifier.from_pretrained(checkpoint, "cpu", "int8" if isinstance(error, RuntimeError) else "auto")


def test_a_ctrl_c_that_tracing_wraps_ends_the_command(cli, checkpoint, cache, monkeypatch):
    (error := RuntimeError("export failed")).__cause__ = KeyboardInterrupt()
    monkeypatch.setattr("torch.export.export", Mock(side_effect=error))
    assert not cli("predict", "--device", "cpu", "-m", checkpoint, "fine", status=130).out


@pytest.mark.slow
@pytest.mark.parametrize(("precision", "backend"), [("auto", "OpenVINO"), ("bf16", "torch")])
def test_a_job_resumes_on_its_back_end(cli, checkpoint, cache, many, tmp_path, monkeypatch, precision, backend):
    job = ("predict", "-m", checkpoint, "--device", "cpu", "-i", many, "-o")
    cli(*job, tmp_path / "whole.csv", "--precision", precision)
    fail_at_fsync(monkeypatch, 3, KeyboardInterrupt())
    assert f"Back end: {backend}" in cli(*job, tmp_path / "out.csv", "--precision", precision, status=130).err
    shutil.rmtree(cache, ignore_errors=True)
    notes = cli(*job, tmp_path / "out.csv").err
    assert "Carrying on" in notes and f"Back end: {backend}" in notes and notes.count("Back end") == 1
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


@pytest.mark.slow
def test_a_job_resumes_on_a_build_of_another_precision(cli, checkpoint, cache, many, tmp_path, monkeypatch):
    job = ("predict", "-m", checkpoint, "--device", "cpu", "-i", many, "-o", tmp_path / "out.csv")
    fail_at_fsync(monkeypatch, 3, KeyboardInterrupt())
    assert "int8" in cli(*job, status=130).err
    shutil.rmtree(cache)
    monkeypatch.setattr("demux_memo.inference.agreement.MOST_SCORE_DIFFERENCE", 1e-6)
    notes = cli(*job).err
    assert "Carrying on" in notes and "OpenVINO fp32" in notes


def test_a_job_scores_a_repeated_text_once(cli, checkpoint, classifier, tmp_path, monkeypatch):
    from demux_memo.inference.backends.pytorch import TorchBackend

    seen, tokenize = [], TorchBackend.tokenize
    monkeypatch.setattr(TorchBackend, "tokenize", lambda self, texts: seen.extend(texts) or tokenize(self, texts))
    texts = [*DISTINCT, None, *DISTINCT[::-1]]
    pd.DataFrame({"text": texts}).to_parquet(tmp_path / "in.parquet")
    rows = jsonl(cli("predict", "-m", checkpoint, "--precision", "fp32", "-i", tmp_path / "in.parquet").out)
    assert sorted(seen) == sorted(DISTINCT)
    np.testing.assert_allclose(pd.DataFrame(rows)["score_joy"], classifier.predict(texts).scores[:, 2], atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "mpnet"])
def test_no_batch_reads_a_value_back_from_the_device(backbone, family):
    """On a GPU, each of these would wait for all the work before it."""

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
            names.add(operation.__name__.partition(".")[0])
            return operation(*args, **kwargs or {})

    names, classifier = set(), EmotionClassifier(*build_model(backbone(family), LABELS), "cpu", "fp32")
    with Watch():
        classifier.predict(DISTINCT)
    assert any("scaled_dot_product" in name for name in names)
    assert not names & {"_local_scalar_dense", "item", "is_nonzero", "nonzero", "equal"}
