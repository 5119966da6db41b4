"""The headers, units and words that field sheets use."""

import re
from collections.abc import Mapping, Sequence
from math import degrees, nan, pi

from wildspeed.tables.headers import name_key, normal_name


def _units(factors: Mapping[str, float]) -> dict[str, float]:
    return {unit: factor for units, factor in factors.items() for unit in units.split()}


_LENGTHS = _units({"m metres meters": 1, "cm": 0.01, "mm": 0.001, "km": 1000, "ft feet": 0.3048})

# What one of each unit is in the unit of our name. Units are spelled without punctuation.
UNITS = {
    "speed_m_s": _units(
        {
            "ms mps ms1 msec mpers mpersec mpersecond metrespersecond meterspersecond": 1,
            "kmh kph kmph kmh1 kmhr kmperh kmperhr kmperhour kmhour": 1 / 3.6,
            "cms cmps cms1 cmsec cmpers cmpersec cmpersecond": 0.01,
            "mms mms1": 0.001,
            "mmin mpermin mmin1": 1 / 60,
            "mh mhr mperh mperhour mh1": 1 / 3600,
            "kmd kmday kmperday kmd1 kmday1": 1 / 86.4,
            "mph": 0.44704,
            "fts ftsec ftpers": 0.3048,
        }
    ),
    "distance_m": _LENGTHS,
    "area_km2": _units({"km2 sqkm": 1, "ha hectares": 0.01, "m2": 1e-6}),
    "first_distance_m": _LENGTHS,
    "duration_s": _units({"s sec secs seconds": 1, "ms": 0.001, "min mins minutes": 60}),
    "first_angle_deg": _units({"deg degrees": 1, "rad radians": degrees(1)}),
    "time_of_day_h": _units({"h hours": 1, "rad radians": 12 / pi, "fraction": 24}),
    "mass_kg": _units({"kg": 1, "g": 0.001}),
    "day_range_km": _units({"km": 1, "m": 0.001}),
    "day_range_se_km": _units({"km": 1, "m": 0.001}),
}
UNITS["speed_se_m_s"] = UNITS["speed_m_s"]
UNITS["heading_deg"] = UNITS["first_angle_deg"]
UNITS |= dict.fromkeys(("x_m", "y_m", "height", "distance"), _LENGTHS)
UNITS |= dict.fromkeys("uv", _units({"px pixels": 1}))
# These are never converted, so any other unit is refused.
UNITS |= dict.fromkeys(("latitude", "longitude", "hfov"), _units({"deg degrees dd": 1}))
UNITS |= dict.fromkeys("xy", _units({"m metres meters deg degrees": 1}))


def _with_units(name: str, *stems: str, bare: bool = True) -> tuple[str, ...]:
    """Our own name first, then headers that state their unit, then those that do not."""
    stated = [f"{stem}_{unit}" for stem in stems for unit in UNITS[name]]
    return (name, *stated, *(stems if bare else ()))


HEADERS: dict[str, tuple[str, ...]] = {
    "species": (
        *("species", "species_name", "scientific_name", "common_name", "taxon"),
        *("species_common_name", "species_1"),
    ),
    "speed_m_s": _with_units("speed_m_s", "speed", "travel_speed", "individual_speed", "velocity"),
    "speed_se_m_s": _with_units("speed_se_m_s", "speed_se"),
    "speed_unit": ("speed_unit", "speed_units"),
    "distance_m": _with_units("distance_m", "distance", "dist", "path_length"),
    "duration_s": (*_with_units("duration_s", "duration"), "secs", "seconds"),
    "time": (
        *("time", "timestamp", "date_time", "date_time_original", "start", "first_seen"),
        *("event_start", "start_time", "time_of_day", "begin_time", "image_date_time"),
        *("date_detected", "capture_time", "date_time_utc", "timestamp_utc"),
    ),
    "date": ("date",),
    "time_of_day_h": _with_units("time_of_day_h", "time_of_day", "time", bare=False),
    "time_trusted": ("time_trusted",),
    "time_zone_stated": ("time_zone_stated",),
    "weight": ("activity_weight",),
    "site": (
        *("site", "site_id", "site_name", "station", "station_id"),
        *("location_name", "location_id", "location", "placename", "station_name"),
        *("trap_station_name", "camera_location", "camera", "camera_id"),
    ),
    "deployment": ("deployment", "deployment_id", "deployment_name"),
    "passage_id": ("passage_id",),
    "status": ("status",),
    "reaction": ("reaction", "reacted"),
    "likely_reaction": ("likely_reaction",),
    "baited": ("baited", "bait", "bait_use", "bait_type", "lure"),
    "on_trail": ("on_trail", "trail"),
    "placement": ("placement", "feature_type"),
    "individual": ("individual", "individual_id", "animal_id"),
    "count": (
        *("count", "group_size", "individual_count", "number_of_objects", "number_of_animals"),
        *("number_of_individuals", "number_individuals", "n_individuals", "n_animals"),
        *("animal_count", "species_count", "sighting_quantity", "count_1"),
    ),
    "sex": ("sex", "sex_class"),
    "life_stage": ("life_stage", "age_class"),
    "label_source": ("label_source",),
    "recognition_wrong": ("recognition_wrong",),
    "recognition_checked": ("recognition_checked",),
    "calibration_grade": ("calibration_grade",),
    "first_distance_m": _with_units("first_distance_m", "first_distance", "radius"),
    # A bare `angle` is radians in some programs and degrees in others.
    "first_angle_deg": _with_units("first_angle_deg", "first_angle", "angle", bare=False),
    "heading_deg": ("heading_deg",),
    "turns": ("turns",),
    "total_turn_deg": ("total_turn_deg",),
    "calibration_id": ("calibration_id",),
    "scale_relative_se": ("scale_relative_se",),
    "frame_rate_hz": ("frame_rate_hz", "frame_rate", "fps"),
    "latitude_deg": ("latitude_deg", "latitude", "lat"),
    "longitude_deg": ("longitude_deg", "longitude", "lon", "long"),
    "start": (
        *("start", "deployment_start", "start_date", "start_time", "start_date_time"),
        *("setup_date", "date_set", "set_date", "deployment_date", "date_deployed"),
    ),
    "end": (
        *("end", "deployment_end", "end_date", "end_time", "end_date_time", "retrieval_date"),
        *("date_retrieved", "pickup_date", "collection_date", "date_collected"),
    ),
    "stratum": ("stratum", "stratum_id", "region_label", "region"),
    "area_km2": _with_units("area_km2", "area", "stratum_area"),
    "effort_days": ("effort_days", "days", "trap_days", "trap_nights"),
    "mass_kg": _with_units("mass_kg", "mass", "body_mass", "weight", "body_weight"),
    "diet": ("diet",),
    "activity": ("activity", "activity_level"),
    "activity_se": ("activity_se",),
    "day_range_km": _with_units("day_range_km", "day_range"),
    "day_range_se_km": _with_units("day_range_se_km", "day_range_se"),
}

# What else a table of labels may have. `labels.with_plain_labels` reads these.
LABEL_HEADERS: dict[str, tuple[str, ...]] = {
    "scientific_name": ("scientific_name", "species_scientific_name", "latin_name"),
    "common_name": ("common_name", "species_common_name"),
    "genus": ("genus",),
    "category": ("observation_type",),
    "person": ("person", "people", "human", "humans", "is_human", "person_count", "human_count"),
    "vehicle": ("vehicle", "vehicles"),
    "empty": ("empty", "blank", "is_blank", "is_empty", "false_trigger"),
    "setup": ("service", "maintenance"),
    "animal": ("animal", "wildlife"),
    "file": ("file", "file_name", "file_path", "image_name", "image", "path", "photo"),
    "relative_path": ("relative_path", "directory", "image_path"),
    "root_folder": ("root_folder",),
    "picture": ("image_id",),
    "sequence": ("sequence_id", "event_id"),
}

# Of a collar's fixes.
FIX_HEADERS: dict[str, tuple[str, ...]] = {
    "id": (
        *("id", "individual_local_identifier", "animal_id", "animal", "individual_id"),
        *("individual", "track_id", "animal_name", "object_id"),
    ),
    "collar": (
        *("collar_id", "collar", "id_collar", "device_id", "tag_local_identifier", "tag_id"),
        *("collar_serial_number", "device_info_serial", "serial_number", "ctn", "name"),
    ),
    "time": (
        *("time", "timestamp", "date_time", "time_utc", "utc_time", "date_time_utc"),
        *("utc_date_time", "timestamp_utc", "time_gmt", "gmt_time", "date_time_gmt"),
        *("acquisition_time", "gps_fix_time", "t", "date", "utc_date", "date_time_local"),
        "lmt_time",
    ),
    "longitude": ("longitude", "lon", "long", "lng", "longitude_deg", "decimal_longitude"),
    "latitude": ("latitude", "lat", "latitude_deg", "decimal_latitude"),
    "x": ("x", "x_m", "easting", "utm_easting", "utm_x", "gps_utm_easting"),
    "y": ("y", "y_m", "northing", "utm_northing", "utm_y", "gps_utm_northing"),
    "dop": (
        *("dop", "pdop", "hdop", "gps_dop", "gps_pdop", "gps_hdop"),
        *("gps_positional_dilution", "gps_horizontal_dilution"),
    ),
    "fix_type": ("fix_type", "fix_status", "gps_fix_type", "navigation", "nav", "2d_3d"),
    "predeployment": ("predeployment_data",),
}

# Of marks and positions in pictures, as in CTtracking's digidat.csv.
PIXEL_HEADERS = {"u": ("u", "u_px", "x", "x_px"), "v": ("v", "v_px", "y", "y_px")}
MARK_HEADERS = {
    **PIXEL_HEADERS,
    "image_name": ("image_name", "image", "file", "photo", "pole"),
    "height": _with_units("height", "height"),
}

# Patterns for a `name_key`. These stand in where no usual header is found.
LOOSE_HEADERS = {
    "species": re.compile(
        r"^(?!n(um)?species|.*(count|number|conf|score|note|comment|richness|speciesid)).*species"
        r"|^(esp[eè]ce|esp[eé]cie|specie|tierart|soort)$"
    ),
    "count": re.compile(r"^((img|image|seq|tag|total)(individual|animal)|total)count$"),
    "longitude": re.compile("^(gps)?longitude"),
    "latitude": re.compile("^(gps)?latitude"),
}
# Patterns for the `name_key` of a column that would change a result if it were understood.
MEANINGFUL_HEADERS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "count": r"(?<!en)(?<!ac)(?<!image)(?<!photo)(?<!frame)count(?![ry])|individuals|quantity"
        r"|(group|herd)size|^(animals|adults|juveniles|males|females|number)$"
        r"|^(n|no|num|number)(of)?(animals|adult|juv|males|females|young)",
        "speed_m_s": r"^(?!.*(wind|shutter|iso)).*speed|veloci|vitesse|geschwindigkeit"
        r"|^pace|^dist|^duration",
        "baited": r"bait|(?<!fai)lure|attractant",
        "on_trail": r"trail(?!cam)",
        "downtime": r"problem|downtime|function|outage|inactive|failure|imagefov|^fieldofview$",
        "tick_boxes": r"^(is|has|n)?(person|people|human|vehicle|empty|blank)(present|flag)?$"
        r"|^deleteflag$",
        "more_species": r"species\d+$",
        "individual": r"^(animal|individual)(id|name)?$",
        "site": r"^(station|camera|cam|site|plot|trap|deployment)(id|name|no|number|code)?$",
        "id": r"(animal|individual|collar|tag|device|logger|transmitter|unit)(id|name|no|number)"
        r"|serial",
    }.items()
}
_ALL_WELL = {"within", "camerafunctioning", "cameraactive", "functioning", "ok", "na", "vna"}

# Three digits after a comma could be thousands.
_NUMBER_WITH_UNIT = re.compile(r"(-?\d{1,9}(?:\.\d+|,\d\d?)?) ?([^\W\d].{0,20})")
# With two parts it could be hours or minutes first.
_STOPWATCH = re.compile(r"(\d\d?):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_NO = re.compile(
    r"(0+([.,]0*)?|f|n|false|no|not|non|none|nil|nan|nein|nee|off|without|absent|unknown"
    r"|unbaited|ignored?|unaware|neutral|normal)\b(?![.,]\d)|\W*$",
    re.IGNORECASE,
)
_DENIED = r"(?<!\bno )(?<!\bnon )(?<!\bnot )(?<!\boff )(?<!\bnot on )(?<!\bwithout )"
PLACEMENTS = {
    "on_trail": re.compile(rf"{_DENIED}\b(trail(?! ?cam)|road)"),
    "baited": re.compile(rf"{_DENIED}\b(bait|lure)"),
}


def column_named(header: str, columns: Sequence[str]) -> str | None:
    """The column that a user means: the one of that name, or else one that goes by it."""
    key = name_key(header)
    exact = (name for name in columns if name_key(name) == key)
    usual = (name for name in columns if key in map(name_key, HEADERS.get(name, ())))
    return next(exact, None) or next(usual, None)


def means_yes(cell: str) -> bool:
    """Whether a cell is anything but a word for no: a bait column may say `sardines`."""
    return not _NO.match(cell.replace("_", " "))


def says_something(cell: str) -> bool:
    """Whether a cell is more than a blank, a no, or a tool's word for all being well."""
    return means_yes(cell.strip()) and name_key(cell) not in _ALL_WELL


def stated_unit(header: str, units: Mapping[str, float]) -> float | None:
    """The factor of the longest unit that the header ends with."""
    words = normal_name(header).split("_")
    endings = ("".join(words[start:]) for start in range(len(words)))
    return next((units[ending] for ending in endings if ending in units), None)


def number_with_unit(cell: str, units: Mapping[str, float]) -> float:
    """The value of a cell such as `12 cm/s`, or `0:00:04` for a duration; NaN for any other."""
    if "seconds" in units and (span := _STOPWATCH.fullmatch(cell)):
        return 3600 * int(span[1]) + 60 * int(span[2]) + float(span[3])
    match = _NUMBER_WITH_UNIT.fullmatch(cell)
    return float(match[1].replace(",", ".")) * units.get(name_key(match[2]), nan) if match else nan
