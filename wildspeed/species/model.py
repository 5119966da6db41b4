"""DINOv2 (Oquab et al. 2023), a vision transformer, in NumPy, and where its weights come from."""

import logging
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from wildspeed.arrays import Floats, Ints
from wildspeed.errors import WildspeedError

logger = logging.getLogger(__name__)

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WEIGHTS_NAME = "model.safetensors"
SIDE_PX = 224
DIMENSIONS = 384

_PATCH_PX, _HEADS, _LAYERS = 14, 6, 12
# Patches along a side.
GRID = SIDE_PX // _PATCH_PX
_MEANS, _DEVIATIONS = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
_REMEDY = (
    f"Put {WEIGHTS_NAME} from https://huggingface.co/{REPOSITORY} (88 MB) in a folder, "
    "and name that folder with --species-model."
)


class ModelError(WildspeedError):
    """The species model cannot be had."""


def weights_file(folder: Path | None = None) -> Path:
    """The weights in `folder`, or else in Hugging Face's cache, which first use fills."""
    if folder:
        if not (folder / WEIGHTS_NAME).is_file():
            raise ModelError(f"{folder} does not hold the species model. {_REMEDY}")
        return folder / WEIGHTS_NAME
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(
        cached := try_to_load_from_cache(REPOSITORY, WEIGHTS_NAME, revision=REVISION), str
    ):
        return Path(cached)
    logger.warning("Downloading the species model, %s (88 MB). This is done once.", REPOSITORY)
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_NAME, revision=REVISION))
    # Its HTTP client, and so the errors' classes, change between versions.
    except Exception as error:
        raise ModelError(
            f"The species model could not be downloaded ({type(error).__name__}). "
            f"Try again online. Or: {_REMEDY}"
        ) from error


class ImageModel:
    """Describes a picture by a vector, so that animals of one species lie close together."""

    def __init__(self, path: Path) -> None:
        try:
            tensors = {name: each.astype(np.float32) for name, each in load_file(path).items()}
            self._blocks = [_Block(tensors, f"encoder.layer.{n}") for n in range(_LAYERS)]
            self._norm = tensors["layernorm.weight"], tensors["layernorm.bias"]
            self._patch_weights, self._start = _embedding(tensors)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{path} is damaged, or is not {REPOSITORY}. {_REMEDY}") from error

    def embed(self, crop: Floats, cover: Floats) -> Floats:
        """A unit vector: the class token, plus the animal's patch tokens pooled by its attention.

        The class token alone says much about the ground and the light.

        Args:
            crop: Grey levels from 0 to 1, `SIDE_PX` square.
            cover: The share of each patch that the animal's box covers, `GRID` square.
        """
        patches = crop.reshape(GRID, _PATCH_PX, GRID, _PATCH_PX).swapaxes(1, 2)
        tokens = self._start.copy()
        tokens[1:] += patches.reshape(GRID**2, -1) @ self._patch_weights
        for block in self._blocks[:-1]:
            tokens, _ = block(tokens, slice(None))
        covered = np.flatnonzero(cover)
        tokens, attention = self._blocks[-1](tokens, np.r_[0, covered + 1])
        tokens = _standardised(tokens) * self._norm[0] + self._norm[1]
        pooled = (attention[covered] * cover.flat[covered]) @ tokens[1:]
        return _unit(_unit(tokens[0]) + _unit(pooled))


class _Block:
    """Attention and a perceptron, with the norms' gains and the layer scales folded in."""

    def __init__(self, tensors: dict[str, Floats], name: str) -> None:
        def pair(part: str) -> tuple[Floats, Floats]:
            return tensors.pop(f"{name}.{part}.weight"), tensors.pop(f"{name}.{part}.bias")

        def after(norm: tuple[Floats, Floats], part: str) -> tuple[Floats, Floats]:
            weights, biases = pair(part)
            return weights * norm[0], biases + weights @ norm[1]

        def before(part: str, scale: str) -> tuple[Floats, Floats]:
            (weights, biases), scales = pair(part), tensors[f"{name}.{scale}.lambda1"]
            return weights * scales[:, None], biases * scales

        norm = pair("norm1")
        self._query, self._key, self._value = (
            after(norm, f"attention.attention.{part}") for part in ("query", "key", "value")
        )
        self._mix = before("attention.output.dense", "layer_scale1")
        self._widen = after(pair("norm2"), "mlp.fc1")
        self._narrow = before("mlp.fc2", "layer_scale2")

    def __call__(self, tokens: Floats, wanted: Ints | slice) -> tuple[Floats, Floats]:
        """The `wanted` tokens after this block, and the first's attention to each patch."""
        inputs = _standardised(tokens)
        queries = _by_head(_linear(inputs[wanted], *self._query))
        keys, values = (_by_head(_linear(inputs, *each)) for each in (self._key, self._value))
        attention = (queries * (DIMENSIONS // _HEADS) ** -0.5) @ keys.swapaxes(1, 2)
        attention -= attention.max(axis=2, keepdims=True)
        # Subnormal numbers are slow.
        np.exp(np.maximum(attention, -60, out=attention), out=attention)
        attended = attention @ values / attention.sum(axis=2, keepdims=True)
        mixed = _linear(attended.swapaxes(0, 1).reshape(-1, DIMENSIONS), *self._mix)
        tokens = tokens[wanted] + mixed
        hidden = _gelu(_linear(_standardised(tokens), *self._widen))
        shares = attention[:, 0, 1:] / attention[:, 0, 1:].sum(axis=1, keepdims=True)
        return tokens + _linear(hidden, *self._narrow), shares.mean(axis=0)


def _embedding(tensors: dict[str, Floats]) -> tuple[Floats, Floats]:
    """The projection of grey patches, and the tokens to which it is added."""
    import cv2

    colour = tensors["embeddings.patch_embeddings.projection.weight"] / _DEVIATIONS
    biases = tensors["embeddings.patch_embeddings.projection.bias"]
    places = tensors["embeddings.position_embeddings"].reshape(-1, DIMENSIONS)
    side = round((len(places) - 1) ** 0.5)
    resized = [
        cv2.resize(plane.reshape(side, side), (GRID, GRID), interpolation=cv2.INTER_CUBIC)
        for plane in places[1:].T
    ]
    patches = np.reshape(resized, (DIMENSIONS, -1)).T + biases - (colour * _MEANS).sum((1, 2, 3))
    start = np.vstack([tensors["embeddings.cls_token"][0] + places[0], patches])
    return colour.sum(axis=1).reshape(DIMENSIONS, -1).T.astype(np.float32), start.astype(np.float32)


def _linear(inputs: Floats, weights: Floats, biases: Floats) -> Floats:
    outputs = inputs @ weights.T
    outputs += biases
    return outputs


def _unit(vector: Floats) -> Floats:
    # A box with no area covers no patch.
    return np.asarray(vector / (np.linalg.norm(vector) or 1))


def _by_head(tokens: Floats) -> Floats:
    return tokens.reshape(len(tokens), _HEADS, -1).swapaxes(0, 1)


def _standardised(tokens: Floats) -> Floats:
    centred = tokens - tokens.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred) / DIMENSIONS + 1e-6)[:, None]
    return np.asarray(centred)


def _gelu(values: Floats) -> Floats:
    """By Hendrycks and Gimpel's approximation, which is within 0.001. NumPy has no `erf`."""
    gates = values * values
    gates *= 0.044715 * 0.7978846
    gates += 0.7978846
    gates *= values
    np.tanh(gates, out=gates)
    gates += 1
    gates *= values
    gates *= 0.5
    return gates
