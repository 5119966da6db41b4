from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.special import erf, softmax

from wildspeed.species.descriptions import describe
from wildspeed.species.model import (
    DIMENSIONS,
    SIDE_PX,
    WEIGHTS_NAME,
    ImageModel,
    ModelError,
    weights_file,
)


def published_forward(tensors, grey):
    """DINOv2 as its paper states it: in colour, with nothing folded together or approximated.

    Returns the tokens, and the last layer's attention logits.
    """

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[-1]).T + tensors[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    # Keys's cubic kernel with a = -0.75, from 37 cells to 16, with the edges repeated.
    apart = np.abs((np.arange(16)[:, None] + 0.5) * 37 / 16 - 0.5 - np.arange(-1, 38))
    far = np.polyval([-0.75, 3.75, -6, 3], apart) * (apart < 2)
    kernel = np.where(apart < 1, np.polyval([1.25, -2.25, 0, 1], apart), far)
    kernel = kernel @ np.eye(37)[np.arange(-1, 38).clip(0, 36)]
    places = tensors["embeddings.position_embeddings"][0]
    grid = np.einsum(
        "vi,uj,ijc->vuc", kernel, kernel, places[1:].reshape(37, 37, -1), optimize=True
    )
    rgb = (grey[..., None] - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patches = rgb.reshape(16, 14, 16, 14, 3).transpose(0, 2, 4, 1, 3).reshape(256, -1)
    x = linear(patches, "embeddings.patch_embeddings.projection") + grid.reshape(256, -1)
    x = np.vstack([tensors["embeddings.cls_token"][0] + places[0], x])
    for layer in (f"encoder.layer.{n}" for n in range(12)):
        q, k, v = (
            linear(norm(x, f"{layer}.norm1"), f"{layer}.attention.attention.{part}")
            .reshape(-1, 6, 64)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        mixed = (softmax(q @ k.swapaxes(1, 2) / 8, axis=2) @ v).swapaxes(0, 1).reshape(-1, 384)
        mixed = linear(mixed, f"{layer}.attention.output.dense")
        x = x + mixed * tensors[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden = linear(hidden * (1 + erf(hidden / 2**0.5)) / 2, f"{layer}.mlp.fc2")
        x = x + hidden * tensors[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm"), q @ k.swapaxes(1, 2) / 8


def test_the_forward_pass_is_the_published_one():
    rows, columns = np.mgrid[:SIDE_PX, :SIDE_PX]
    grey = (0.5 + 0.4 * np.sin(rows / 9) * np.cos(columns**2 / 900)).astype(np.float32)
    cover = np.pad(np.full((4, 9), 0.7), ((3, 9), (6, 1)))
    tokens, logits = published_forward(load_file(weights_file()), grey)
    pooled = (softmax(logits[:, 0, 1:], axis=1).mean(axis=0) * cover.ravel()) @ tokens[1:]
    expected = sum(each / np.linalg.norm(each) for each in (tokens[0], pooled))
    found = ImageModel(weights_file()).embed(grey, cover)
    assert found @ expected / np.linalg.norm(expected) > 0.9999


def test_each_crop_comes_with_the_patches_that_its_box_covers():
    grey, seen = np.zeros((300, 400), np.uint8), []
    # In a corner, so that the crop is not centred on it.
    grey[:60, 300:] = 255
    model = SimpleNamespace(embed=lambda *inputs: seen.append(inputs) or np.zeros(DIMENSIONS))
    describe(model, [(grey, (0.75, 0, 0.25, 0.2))])
    for crop, cover in seen:
        bright = (crop > 0.5).reshape(16, 14, 16, 14).mean(axis=(1, 3))
        assert bright == pytest.approx(cover, abs=1 / 14)
    assert np.array_equal(seen[0][1], seen[1][1][:, ::-1])


def test_a_folder_without_the_model_says_how_to_get_it(tmp_path):
    with pytest.raises(ModelError, match=r"huggingface\.co/facebook/dinov2-small"):
        weights_file(tmp_path)
    (tmp_path / WEIGHTS_NAME).write_text("<html>Sign in to the network</html>")
    with pytest.raises(ModelError, match="damaged"):
        ImageModel(weights_file(tmp_path))
    save_file({"weights": np.zeros(3)}, tmp_path / WEIGHTS_NAME)
    with pytest.raises(ModelError, match="is not facebook/dinov2-small"):
        ImageModel(weights_file(tmp_path))
