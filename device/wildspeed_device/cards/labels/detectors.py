"""The JSON that MegaDetector and SpeciesNet write, and that AddaxAI rewrites."""

import codecs
import logging
from collections import defaultdict
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from wildspeed.errors import MediaError
from wildspeed.records import Label
from wildspeed.tables.formats import names_no_species, reason_named
from wildspeed_device.cards.labels.applying import SURE_BOX_CONFIDENCE, FileLabel, LabelFile
from wildspeed_device.cards.labels.keywords import make_label
from wildspeed_device.frames import DetectorBox

logger = logging.getLogger(__name__)

MAX_DETECTOR_BYTES = 1_000_000_000

_LEAST_BOX_CONFIDENCE = 0.05
_LEAST_SPECIES_CONFIDENCE = 0.5
_CATEGORIES = {"1": "animal", "2": "person", "3": "vehicle"}


class _Box(msgspec.Struct, gc=False):
    category: str | int
    conf: float
    bbox: tuple[float, float, float, float]
    classifications: list[tuple[str | int, float]] | None = None
    frame_number: int = 0


class _Picture(msgspec.Struct):
    file: str = ""  # MegaDetector's name for it
    filepath: str = ""  # SpeciesNet's
    # None where the detector failed.
    detections: list[_Box] | None = None
    frames_processed: list[int] | None = None
    prediction: str | None = None
    prediction_score: float = 0.0
    model_version: str = ""
    # AddaxAI's mark of a picture that a person has corrected.
    manually_checked: bool = False


class _Output(msgspec.Struct):
    images: list[_Picture] = []
    predictions: list[_Picture] = []
    detection_categories: dict[str, str] = {}
    classification_categories: dict[str, str] = {}
    # Each class's taxonomy, in SpeciesNet's form.
    classification_category_descriptions: dict[str, str] = {}
    info: dict[str, Any] = {}


def read_detector_output(path: Path) -> LabelFile:
    """Each picture's boxes, with their species where a classifier or a person has named them."""
    output = _decode(path)
    logger.info("%s is read as %s output.", path, "MegaDetector" if output.images else "SpeciesNet")
    source = f"{str(output.info.get('classifier', 'classifier'))[:100]} in {path.name}"
    files = {
        picture.file or picture.filepath: _file_label(
            picture, output, f"a person in {path.name}" if picture.manually_checked else source
        )
        for picture in output.images + output.predictions
    }
    return LabelFile(path.name, files)


def _file_label(picture: _Picture, output: _Output, source: str) -> FileLabel:
    model = f"SpeciesNet {picture.model_version[:40]}".strip()
    predicted = _label(picture.prediction or "", picture.prediction_score, model)
    if picture.detections is None:
        return FileLabel(predicted)
    frames: dict[int, list[DetectorBox]] = defaultdict(list)
    frames.update({frame: [] for frame in picture.frames_processed or [0]})
    labels, false_boxes = [], []
    for box in picture.detections:
        if box.conf < _LEAST_BOX_CONFIDENCE and not picture.manually_checked:
            continue
        category, label = _meaning(box, output, predicted, source, picture.manually_checked)
        if category == "false_trigger":
            false_boxes.append(label)
            continue
        left, top, width, height = (min(max(side, 0.0), 1.0) for side in box.bbox)
        confidence = 1.0 if picture.manually_checked else min(box.conf, 1.0)
        found = DetectorBox(left, top, width, height, category, confidence, label)
        frames[box.frame_number].append(found)
        labels.append(label or make_label([category], source))
    boxes = [box for each in frames.values() for box in each]
    sure = {box.category for box in boxes if box.confidence >= SURE_BOX_CONFIDENCE}
    whole = None
    if picture.manually_checked and len(set(labels)) <= 1:
        whole = labels[0] if labels else make_label(["empty"], source)
    elif false_boxes and not sure:
        whole = false_boxes[0]
    elif not boxes:
        whole = predicted
    return FileLabel(
        whole,
        by_person=picture.manually_checked,
        shows_people="person" in sure,
        detections={frame: tuple(each) for frame, each in frames.items()},
    )


def _decode(path: Path) -> _Output:
    if path.stat().st_size > MAX_DETECTOR_BYTES:
        raise MediaError(f"{path} is over the limit of 1 GB. Split it by camera.")
    remedy = "Give the JSON file that MegaDetector or SpeciesNet wrote."
    try:
        output = msgspec.json.decode(path.read_bytes().removeprefix(codecs.BOM_UTF8), type=_Output)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise MediaError(f"{path} cannot be read: {error}. {remedy}") from error
    if not output.images and not output.predictions:
        raise MediaError(f"{path} lists no images or predictions. {remedy}")
    return output


def _meaning(
    box: _Box, output: _Output, predicted: Label | None, source: str, is_checked: bool
) -> tuple[str, Label | None]:
    """A box's category (animal, person, vehicle or false_trigger), and its label."""
    name = (output.detection_categories or _CATEGORIES).get(str(box.category), "animal")
    if (reason := reason_named(name)) in {"person", "vehicle"}:
        return reason, None
    # AddaxAI gives each species a category of its own, and a person's correction is only there.
    label = _label(name, 1.0, source)
    if label and not is_checked:
        label = replace(label, confidence=min(max(box.conf, 0.0), 1.0))
    if box.classifications and not (is_checked and label):
        number, score = max(box.classifications, key=lambda pair: pair[1])
        described = output.classification_category_descriptions.get(str(number), "")
        named = output.classification_categories.get(str(number), "")
        label = _label(named, score, source, described) or label
    else:
        label = label or predicted
    if label and is_checked:
        label = replace(label, confidence=None)
    reason = reason_named(label.species) if label else None
    # SpeciesNet's one prediction for a picture does not say which of its boxes is the person.
    if reason == "false_trigger" or (reason in {"person", "vehicle"} and label is not predicted):
        return reason, label
    return "animal", label


def _label(name: str, score: float, source: str, taxonomy: str = "") -> Label | None:
    """The label of a class. SpeciesNet's are `id;class;order;family;genus;species;name`."""
    ranks = (name if ";" in name else taxonomy.partition("|")[0]).split(";")
    name = name.rpartition(";")[2]
    if score < _LEAST_SPECIES_CONFIDENCE or names_no_species(name):
        return None
    scientific_name = ""
    if len(ranks) == 7:
        higher = next(filter(None, reversed(ranks[1:5])), "")
        scientific_name = f"{higher} {ranks[5]}".strip().capitalize()
    return make_label([name], source, min(score, 1.0), scientific_name)
