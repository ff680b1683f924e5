import numpy as np
import pytest
from scipy.spatial.distance import cdist

import edgetask
from edgetask import InputError, cosine_similarity
from tests.vision.tiny_images import colour_graph, plain


def test_the_vector_is_the_models_own():
    embedder = edgetask.load(colour_graph(ending=None).to_bytes(), mean=0, std=100)
    assert isinstance(embedder, edgetask.ImageEmbedder)
    first, second = embedder.embed_many([plain((200, 100, 0)), plain((0, 0, 50))])
    assert (first.dtype, first.shape) == (np.float32, (3,))
    np.testing.assert_allclose([first, second], [[2, 1, 0], [0, 0, 0.5]], atol=1e-6)


def test_cosine_similarity_of_vectors_and_rows():
    rows = np.random.default_rng(0).normal(size=(5, 7))
    expected = 1 - cdist(rows, rows[:2], "cosine")
    assert cosine_similarity(rows[3], rows[1]) == pytest.approx(expected[3, 1])
    np.testing.assert_allclose(cosine_similarity(rows, rows[0]), expected[:, 0])
    np.testing.assert_allclose(cosine_similarity(rows, rows[:2]), expected)


@pytest.mark.parametrize(
    ("other", "message"),
    [([1, 2], "same length"), ([0, 0, 0], "all zeros"), ("text", "got str"), (1, "shape")],
)
def test_embeddings_that_cannot_be_compared(other, message):
    with pytest.raises(InputError, match=message):
        cosine_similarity([1, 2, 3], other)


def test_a_crop_is_nearer_its_photo_than_another_photo_is(reference):
    model = reference / "models/mobilenet_v1_1.0_224_quant_embedding_extractor.tflite"
    names = ["burger", "burger_crop", "parrot"]
    burger, *others = edgetask.load(model).embed_many(reference / f"images/{n}.jpg" for n in names)
    crop, parrot = cosine_similarity(others, burger)
    assert crop > 0.85 > 0.6 > parrot
