import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edgetask
from edgetask import AudioClassifier, AudioEmbedder, EdgeTaskError, InputError, ModelError
from edgetask.model.graph import Quantization
from tests.audio import tiny
from tests.audio.tiny import RATE, tone
from tests.tiny import bert, run_python

MODEL = tiny.classifier()
# A tone of level 0.5 has the logit 16 * 0.5 ** 2, and the two other classes 0.
SURE = np.exp(4) / (np.exp(4) + 2)
NOISE = np.random.default_rng(0).uniform(-1, 1, (2000, 2)).astype(np.float32)


def melody(rate=RATE):
    return np.concatenate([tone("low", 0.25, rate), tone("high", 0.5, rate)])


@pytest.mark.parametrize("rate", [RATE, 6000, 44100, 48000])
def test_says_what_is_heard_and_when(rate):
    classifier = edgetask.load(MODEL, overlap=0)
    stereo = np.stack([melody(rate) * 1.5, melody(rate) * 0.5], axis=1)
    for result in classifier.classify(stereo, rate), classifier.classify(tiny.wav(stereo, rate)):
        heard = [(w.start, w.end, w.categories[0].label) for w in result]
        assert heard == [(0, 0.25, "low"), (0.25, 0.5, "high"), (0.5, 0.75, "high")]
        np.testing.assert_allclose(result.scores.max(axis=1), SURE, atol=1e-3)


def test_windows_overlap_by_half_unless_told():
    assert [w.start for w in AudioClassifier(MODEL).classify(tone("low", 0.5), RATE)] == [
        0, 0.125, 0.25,
    ]  # fmt: skip
    assert AudioClassifier(MODEL, overlap=0.75).describe()["hop_seconds"] == 0.0625


def test_overall_is_the_filtered_mean():
    result = AudioClassifier(MODEL, overlap=0, deny=["high"], top_k=1).classify(melody(), RATE)
    [best] = result.overall
    assert (best.label, best.score) == ("low", pytest.approx((SURE + (1 - SURE)) / 3, abs=1e-4))
    assert result.overall.scores.argmax() == 2


def test_results_print_pickle_and_become_json():
    result = AudioClassifier(MODEL, overlap=0, min_score=0.9).classify(melody(), RATE)
    assert repr(result).startswith("AudioWindows(0.00-0.25 s low 0.965, 0.25-0.50 s high")
    assert pickle.loads(pickle.dumps(result)) == result
    assert result[1:] == (result[1], result[-1])
    plain = json.loads(json.dumps(result.to_dict()))
    assert plain["overall"] == {"categories": []}
    assert list(plain["windows"][1].items())[:2] == [("start", 0.25), ("end", 0.5)]
    assert plain["windows"][1]["categories"][0]["label"] == "high"


def test_streams_equal_the_whole_clip():
    clip, classifier, embedder = melody(44100)[:-99], AudioClassifier(MODEL), AudioEmbedder(MODEL)
    chunks, file = np.array_split(clip, 71), tiny.wav(clip, 44100)
    assert list(classifier.stream(chunks, 44100)) == list(classifier.classify(clip, 44100))
    assert list(classifier.stream(clip, 44100)) == list(classifier.classify(clip, 44100))
    assert list(classifier.stream(file)) == list(classifier.classify(file))
    np.testing.assert_array_equal(list(embedder.stream(chunks, 44100)), embedder.embed(clip, 44100))


@pytest.mark.parametrize("rate", [RATE, 22050])
def test_a_long_file_takes_no_more_memory_than_a_short_one(tmp_path, rate):
    classifier, peaks = AudioClassifier(MODEL, overlap=0), []
    for seconds in (20, 200):
        path = tmp_path / "long.wav"
        path.write_bytes(tiny.wav(np.tile(tone("low", 1, rate), seconds), rate))
        tracemalloc.start()
        count = sum(1 for _ in classifier.stream(path))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert count == 4 * seconds
    assert peaks[1] < peaks[0] + 200_000


def test_many_is_lazy_and_refuses_one_clip():
    classifier = AudioClassifier(MODEL)
    results = classifier.classify_many([tone("high"), None], sample_rate=RATE)
    assert next(results).overall[0].label == "high"
    with pytest.raises(InputError):
        next(results)
    batch = AudioEmbedder(tiny.echo()).embed_many(NOISE.T, sample_rate=RATE)
    np.testing.assert_array_equal(list(batch), NOISE.T[:, None])
    for one in ("a.wav", NOISE, NOISE[:, 0]):
        with pytest.raises(InputError, match="call classify"):
            classifier.classify_many(one, sample_rate=RATE)


def test_threads_pickle_and_close():
    with AudioClassifier(MODEL, overlap=0.25) as classifier, ThreadPoolExecutor(3) as pool:
        clips = [tiny.wav(tone(name, rate=44100), 44100) for name in tiny.PITCHES] * 3
        results = list(pool.map(classifier.classify, clips))
        assert [result.overall[0].label for result in results] == list(tiny.PITCHES) * 3
        assert pickle.loads(pickle.dumps(classifier)).classify(clips[0]) == results[0]
    with pytest.raises(EdgeTaskError, match="closed"):
        classifier.stream([], RATE)


def test_the_models_rate_is_asked_for_and_never_guessed():
    bare = tiny.classifier(metadata=False)
    with pytest.raises(ModelError, match="sample_rate=16000"):
        edgetask.load(bare)
    classifier = edgetask.load(bare, sample_rate=RATE, labels=list(tiny.PITCHES))
    assert classifier.classify(tone("middle", rate=16000), 16000).overall[0].label == "middle"
    with pytest.warns(UserWarning, match="states 8000 Hz"):
        assert AudioClassifier(MODEL, sample_rate=44100).input_spec.sample_rate == 44100


@pytest.mark.parametrize("shape", [(2000,), (1, 2000), (1, 2000, 1)])
@pytest.mark.parametrize("rate", [RATE, None])
def test_mono_input_shapes(shape, rate):
    rows = AudioEmbedder(tiny.echo(shape, rate), sample_rate=RATE).embed(NOISE, RATE)
    assert rows.dtype == np.float32
    np.testing.assert_array_equal(rows, [NOISE.mean(axis=1)])


@pytest.mark.parametrize(
    ("shape", "order"), [((1, 4000), "C"), ((1, 2000, 2), "C"), ((1, 2, 2000), "F")]
)
def test_stereo_models(shape, order):
    embedder = AudioEmbedder(tiny.echo(shape, channels=2))
    np.testing.assert_array_equal(embedder.embed(NOISE, RATE), [NOISE.ravel(order)])
    np.testing.assert_array_equal(
        embedder.embed(NOISE[:, 0], RATE), [NOISE[:, [0, 0]].ravel(order)]
    )
    left = tone(440, 0.5, 16000)
    row = embedder.embed([left, 0 * left], 16000)[1].reshape(2000, 2, order=order)
    np.testing.assert_allclose(row, np.outer(tone(440)[1000:3000], [1, 0]), atol=1e-4)
    with pytest.raises(InputError, match="1 or 2 channels"):
        embedder.embed(np.zeros((99, 6)), RATE)


def test_integer_inputs():
    quantized = tiny.echo(dtype=np.int8, quantization=Quantization.uniform(1 / 128, 3))
    row = AudioEmbedder(quantized).embed([0.5, -0.25, 2.0], RATE)[0]
    assert row[:4].tolist() == [0.5, -0.25, 124 / 128, 0]
    row = AudioEmbedder(tiny.echo(dtype=np.int16)).embed(np.int16([-32768, 5, 32767]), RATE)[0]
    assert row[:4].tolist() == [-32768, 5, 32767, 0]


@pytest.mark.parametrize("shape", [(-1,), (1, -1), (-1, -1)])
def test_free_length_and_a_row_for_each_frame(shape):
    steps = np.repeat([0.25, 0.5], RATE)
    rows = edgetask.load(tiny.free_length(shape), overlap=0).embed(steps, RATE)
    assert rows.tolist() == [[0.25, 0.5], [0.5, 1]]
    rows = edgetask.load(tiny.free_length(shape), window=2).embed(steps, RATE)
    assert rows.tolist() == [[0.375, 0.75]]


@pytest.mark.parametrize(
    ("model", "options", "error", "message"),
    [
        (bert(), {}, ModelError, "BertNLClassifier"),
        (tiny.echo(), {}, ModelError, "model for AudioEmbedder"),
        (tiny.echo((1, 49, 40)), {"head": 0}, ModelError, "spectrogram"),
        (MODEL, {"overlap": 1}, InputError, "below 1"),
        (MODEL, {"overlap": "half"}, InputError, "overlap"),
        (MODEL, {"window": 0}, InputError, "above 0"),
        (MODEL, {"window": 1}, InputError, "only windows of 0.25 s"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_at_load(model, options, error, message):
    with pytest.raises(error, match=message):
        AudioClassifier(model, **options)


def test_wav_loads_no_other_library():
    done = run_python("""
        import sys, edgetask
        from tests.audio import tiny
        file = tiny.wav(tiny.tone("low", rate=44100), 44100)
        print(edgetask.load(tiny.classifier()).classify(file).overall[0].label)
        print(sys.modules.keys() & {"PIL", "soundfile", "soxr", "scipy"})
    """)
    assert done.stdout.split() == ["low", "set()"], done.stderr


@pytest.mark.parametrize("channels", [65, 234_881_090])
def test_metadata_that_states_too_many_channels(channels):
    with pytest.raises(ModelError, match="at most 64 channels"):
        AudioEmbedder(tiny.free_length(channels=channels))
