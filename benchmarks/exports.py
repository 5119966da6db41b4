"""Other tools' exports of any length, with those tools' headers and invented values."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

_START = datetime(2024, 3, 1, tzinfo=UTC)
_TAXA = [("Vulpes", "vulpes", "fox"), ("Meles", "meles", "badger"), ("Homo", "sapiens", "human")]

# Each is a header, and the pattern of a row.
PICTURE_TABLES = {
    "Wildlife Insights images": (
        "deployment_id,image_id,filename,location,is_blank,genus,species,common_name,timestamp,"
        "number_of_objects,age,sex,license",
        "{site},{n:032x},{n}.JPG,gs://b/{n}.jpg,0,{genus},{epithet},{name},{t:%F %T},1,Unknown,"
        "Unknown,CC-BY",
    ),
    "Timelapse": (
        "RootFolder,File,RelativePath,DateTime,DeleteFlag,Species,Count",
        "S,{n}.JPG,{site}\\100RECNX, {t:%F %T},false,{name},1",
    ),
    "WildTrax": (
        "location,location_id,image_id,image_date_time,image_fov,species_scientific_name,"
        "species_common_name,individual_count,tag_id,source_file_name",
        "{site},7,{n},{t:%F %T},WITHIN,{genus} {epithet},{name},1,{n},{n}.JPG",
    ),
    "camtrapR": (
        '"","Station","Species","DateTimeOriginal","delta.time.secs","FileName"',
        '"{n}","{site}","{name}",{t:%F %T},1,"{n}.JPG"',
    ),
    "AddaxAI 6": (
        "absolute_path,relative_path,data_type,label,confidence,human_verified,DateTimeOriginal",
        "D:/t,{site}/{n}.JPG,img,{name},0.9,False,{t:%d/%m/%y %T}",
    ),
    "AddaxAI 7": (
        "site_name,event_id,file_id,relative_path,datetime,detection_category,classification_label",
        "{site},e{burst},f{n},{n}.JPG,{t:%F %T},animal,{name}",
    ),
    "DeepFaune": (
        "filename,date,seqnum,predictionbase,scorebase,prediction,score,top1,count,humancount",
        "F:\\{site}\\{n}.JPG,{t:%Y:%m:%d %T},{burst},{name},0.5,{name},0.9,{name},1,0",
    ),
}
COLLAR_TABLES = {
    "Lotek": (
        "Device Name,Device ID,Date & Time [GMT],Latitude,Longitude,Fix Status,DOP",
        " ,501,{t:%F %T},{at},3D-V Fix,2",
    ),
    "Telonics": (
        "Acquisition Time,GPS Fix Attempt,GPS Latitude,GPS Longitude,Predeployment Data",
        "{t:%Y.%m.%d %T},Succeeded,{at},No",
    ),
    "Vectronic": (
        "No,CollarID,AnimalID,UTC_Date,UTC_Time,Latitude,Longitude,DOP,FixType",
        "{n},501,N/A,{t:%m/%d/%Y,%T},{at},1.8,val. GPS-3D",
    ),
}


def pictures(count: int) -> Iterator[dict[str, object]]:
    """Bursts of five, from 50 cameras over 90 days."""
    starts_s = np.random.default_rng(0).integers(90 * 86_400, size=count // 5 + 1).tolist()
    for n in range(count):
        burst, place = divmod(n, 5)
        taxon = dict(zip(("genus", "epithet", "name"), _TAXA[burst % len(_TAXA)], strict=True))
        time = _START + timedelta(seconds=starts_s[burst] + place)
        yield taxon | {"n": n, "burst": burst, "site": f"D{burst % 50}", "t": time}


def fixes(count: int) -> Iterator[dict[str, object]]:
    """One collar's, every 15 minutes."""
    places_deg = 47 + np.random.default_rng(0).normal(0, 3e-4, (count, 2)).cumsum(axis=0)
    for n, (latitude, longitude) in enumerate(places_deg.tolist()):
        time = _START + timedelta(minutes=15 * n)
        yield {"n": n, "t": time, "at": f"{latitude:.6f},{longitude:.6f}"}


def write_table(path: Path, layout: tuple[str, str], rows: list[dict[str, object]]) -> None:
    header, row = layout
    path.write_text("\n".join([header, *map(row.format_map, rows)]), encoding="utf-8")


def write_addaxai_json(path: Path, count: int) -> None:
    box = {"category": "4", "conf": 0.9, "bbox": [0.1, 0.1, 0.2, 0.2]}
    images = [{"file": f"{n}.JPG", "detections": [box]} for n in range(count)]
    path.write_text(json.dumps({"images": images, "detection_categories": {"4": "fox"}}))
