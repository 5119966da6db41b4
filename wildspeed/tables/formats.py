"""The tables that the field's other tools write: how each is known, and what its columns mean.

This is data for `columns.match_columns`. Headers are matched without regard to case, spaces or
punctuation. A format lists only what differs from the usual headers of `vocabulary`.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

# Between the labels of a picture that has several.
LABEL_JOINT = " + "


@dataclass(frozen=True)
class Format:
    name: str
    # Headers that must all be there, with `|` between alternatives.
    signature: str
    # Our name for a column, and the tool's headers for it, best first.
    columns: Mapping[str, str] = field(default_factory=dict)
    # Headers that look like ours, but mean something else in this tool.
    ignored: str = ""
    # Its labels for what is not wildlife, by the value of `Exclusion`, with commas between.
    not_wildlife: Mapping[str, str] = field(default_factory=dict)
    # Its rows are pictures, or tags or boxes on them, and not encounters.
    per_picture: bool = False
    # Its labels are a model's, unless a row is marked as verified.
    by_model: bool = False
    # Its times are UTC, though they do not say so.
    utc: bool = False
    day_first: bool | None = None
    # Its first column is the site, under a header that its user chose.
    site_first: bool = False
    # Why it cannot be used, and what to give instead.
    refusal: str = ""


_WILDLIFE_INSIGHTS_LABELS = {
    "vehicle": "official vehicle, atv, truck, motorcycle, snowmobile, bicycle",
    "false_trigger": "timelapse, corrupted, trash",
    "setup": "setup pickup, measurement scale",
}
_ADDAXAI_7 = {
    "species": "classification_label",
    "category": "detection_category observation_type category",
    "confidence": "classification_confidence",
    "verified": "is_verified",
    "file": "relative_path",
    "sequence": "event_id",
}

# The first that fits is taken.
FORMATS = (
    Format(
        "Wildlife Insights sequences",
        "sequence_id start_time genus species common_name",
        {"life_stage": "age"},
        not_wildlife=_WILDLIFE_INSIGHTS_LABELS,
    ),
    Format(
        "Wildlife Insights images",
        "deployment_id genus species common_name filename|timestamp",
        {
            "picture": "image_id",
            "life_stage": "age",
            "analyst": "identified_by",
            "confidence": "cv_confidence",
        },
        ignored="location",  # the picture's address
        not_wildlife=_WILDLIFE_INSIGHTS_LABELS,
        per_picture=True,
    ),
    Format(
        "Wildlife Insights deployments",
        "deployment_id placename|camera_functioning start_date end_date",
        ignored="camera_id camera_name",  # a camera goes from place to place
    ),
    Format(
        "WildTrax",
        "location image_date_time|date_detected species_common_name|common_name",
        {
            "site": "location",
            "time": "image_date_time date_detected",
            "species": "species_common_name common_name",
            "scientific_name": "species_scientific_name",
            "file": "source_file_name",
            "picture": "image_id",
        },
        ignored="tag_id",
        not_wildlife={
            "vehicle": "unknown vehicle, all terrain vehicle, train, heavy equipment",
            "false_trigger": "out of range",
            "setup": "staff setup",
        },
        per_picture=True,
    ),
    Format(
        "AddaxAI 6 detections",
        "absolute_path relative_path data_type label",
        {
            "species": "label",
            "file": "relative_path",
            "relative_path": "absolute_path",
            "time": "date_time_original date_time",
            "verified": "human_verified",
        },
        not_wildlife={"false_trigger": "false detection"},
        per_picture=True,
        by_model=True,
        day_first=True,
    ),
    Format(
        "AddaxAI 6 files",
        "absolute_path relative_path data_type n_detections",
        refusal="which has no labels. Give results_detections.csv",
    ),
    Format(
        "AddaxAI 7 detections or files",
        "relative_path classification_label detection_category|observation_type",
        {**_ADDAXAI_7, "relative_path": "absolute_path", "picture": "file_id"},
        per_picture=True,
        by_model=True,
    ),
    Format("AddaxAI 7 counts", "event_id event_start classification_label count", _ADDAXAI_7),
    Format(
        "AddaxAI 7 deployments",
        "deployment_id site_name deployment_start deployment_end",
        ignored="trap_nights",  # it counts both the first and the last day
    ),
    Format(
        "DeepFaune",
        "filename prediction seqnum|score",
        {
            "species": "prediction",
            "confidence": "score",
            "time": "date dates",
            "sequence": "seqnum",
            "person": "humancount",
        },
        not_wildlife={
            "person": "humain, umano, mensch, humano",
            "vehicle": "vehicule, véhicule, veicolo, fahrzeug, vehículo",
            "false_trigger": "vide, vuoto, leer, vacío",
        },
        per_picture=True,
        by_model=True,
    ),
    Format(
        "Timelapse",
        "file relative_path|delete_flag",
        {"root_folder": "root_folder folder"},
        per_picture=True,
    ),
    Format(
        "camtrapR record table",
        "species date_time_original delta_time_secs|station",
        {"time": "date_time_original", "count": "metadata_count metadata_individuals"},
        per_picture=True,
        site_first=True,
    ),
    Format(
        "camtrapR station table",
        "station|problem1_from setup_date|problem1_from",
        site_first=True,
    ),
    Format("CTtracking's digidat.csv", "image_name x y sequence_id|height"),
    Format("a Distance flatfile", "sample_label effort distance|distbegin"),
    Format(
        "Movebank",
        "location_long location_lat",
        {"longitude": "location_long", "latitude": "location_lat"},
        utc=True,
    ),
    Format(
        "Telonics",
        "acquisition_time|gps_fix_time gps_latitude gps_longitude",
        {
            "time": "acquisition_time gps_fix_time",
            "longitude": "gps_longitude",
            "latitude": "gps_latitude",
            "fix_type": "gps_fix_attempt",
        },
        utc=True,
    ),
    Format(
        "Vectronic",
        "collar_id|id_collar utc_time|acq_time_utc|acquisition_time|scts_utc",
        {"time": "utc_time acq_time_utc acquisition_time"},
        utc=True,
    ),
    Format(
        "Lotek",
        "date_time_gmt|gmt_time|time_gmt|rec_date_time latitude longitude",
        {"time": "date_time_gmt gmt_time time_gmt rec_date_time", "id": "device_name dev_name"},
        utc=True,
    ),
)

# What people type in any tool.
_USUAL_LABELS = {
    "person": "person, persons, people, humans, camera trapper, researcher, hiker, hunter, "
    "cyclist, pedestrian, gente, persona, personas, humanos, pessoa, pessoas, personne, menschen",
    "vehicle": "vehicles, car, vehiculo, veículo, voiture, tractor, motorbike",
    "false_trigger": "false trigger, blank, empty, no animal, none, nothing, misfire, ghost, "
    "camera misfire, time lapse, vacio, vacía, vacia, vazio, vazia",
    "setup": "setup, set up, pickup, pick up, calibration, calibration photos, staff",
}
# These start labels such as `Human-Hiker`, `Homo sapiens` and `Vehicle Truck Car`.
_FIRST_WORDS = {"human": "person", "homo": "person", "vehicle": "vehicle"}
# A label is copied from tool to tool, so each tool's words hold in every table.
_REASONS = {
    label: reason
    for labels in (_USUAL_LABELS, *(each.not_wildlife for each in FORMATS))
    for reason, listed in labels.items()
    for label in listed.split(", ")
}
_NO_SPECIES = {
    *("", "na", "n a", "unknown", "unidentified", "unlabelled", "unlabeled", "unclassified"),
    *("animal", "unknown animal", "unidentified animal", "unknown species", "no cv result"),
    *("undefined", "indéfini", "indeterminato", "undefiniert", "indefinido", "unidentifiable"),
    *("desconocido", "desconocida", "no identificado", "indeterminado", "inconnu", "unbekannt"),
}


@lru_cache(maxsize=4096)
def _words(label: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", label).casefold()).strip()


def reason_named(label: str) -> str | None:
    """The value of the `Exclusion` that a label such as `Human-Hiker` or `vide` stands for.

    None for wildlife, also where it is one of several labels of one picture.
    """
    if LABEL_JOINT in label:
        reasons = set(map(reason_named, label.split(LABEL_JOINT)))
        return None if None in reasons else next(r for r in _USUAL_LABELS if r in reasons)
    words = _words(label)
    return _REASONS.get(words) or _FIRST_WORDS.get(words.partition(" ")[0])


def names_no_species(label: str) -> bool:
    """Whether a label is blank, or says only that the animal was not identified."""
    return _words(label) in _NO_SPECIES
