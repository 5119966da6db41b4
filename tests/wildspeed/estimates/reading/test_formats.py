"""Other tools' tables, with those tools' own headers and invented values."""

import logging

import numpy as np
import pandas as pd
import pytest

from wildspeed.errors import RecordError, TableError
from wildspeed.estimates import Survey, estimate, read_survey, table_records
from wildspeed.records.counting import exclusion_named

BURST = ("2024-05-01 21:00:00", "2024-05-01 21:00:01", "2024-05-01 21:00:02")
LATER = "2024-05-02 03:00:00"
INSIGHTS = "deployment_id,image_id,filename,location,is_blank,genus,species,common_name,timestamp"


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="table.csv"):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return save


def encounters(survey):
    times = pd.to_datetime(survey.numbers("local_s"), unit="s").astype(str)
    counts = np.nan_to_num(survey.numbers("count"), nan=1)
    return list(zip(survey.passages["species"], times, counts.tolist(), strict=True))


def burst(row):
    """Three pictures, of which the second shows two animals."""
    counted = zip(BURST, (1, 2, 1), strict=True)
    return [row.format(n=n, time=time, count=count) for n, (time, count) in enumerate(counted)]


TABLES = {
    "Wildlife Insights images": [
        f"{INSIGHTS},number_of_objects",
        *burst("d,i{n},{n}.JPG,gs://{n},0,Vulpes,vulpes,fox,{time},{count}"),
        f"d,i9,9.JPG,gs://9,0,Homo,sapiens,Human-Hiker,{LATER},1",
    ],
    "Wildlife Insights sequences": [
        "deployment_id,sequence_id,genus,species,common_name,start_time,end_time,group_size",
        f"d,s1,Vulpes,vulpes,fox,{BURST[0]},{BURST[2]},2",
        f"d,s2,Homo,sapiens,Human,{LATER},{LATER},1",
    ],
    "WildTrax": [
        "location,location_id,image_id,image_date_time,image_fov,species_scientific_name,"
        "species_common_name,individual_count,tag_id",
        *burst("A,7,{n},{time},WITHIN,VULPES VULPES,fox,{count},{n}"),
        f"A,7,9,{LATER},WITHIN,,STAFF/SETUP,VNA,9",
    ],
    "Timelapse": [
        "RootFolder,File,RelativePath,DateTime,DeleteFlag,animal,empty,person,img_species,Count",
        *burst("S,{n}.JPG,A\\100RECNX, {time},false,true,false,false,fox,{count}"),
        f"S,9.JPG,A\\101RECNX, {LATER},false,false,false,true,,0",
    ],
    "AddaxAI 6 detections": [
        "absolute_path,relative_path,data_type,label,confidence,human_verified,DateTimeOriginal",
        *(f"D:/t,A/{n}.JPG,img,fox,0.9,False,01/05/24 21:00:0{n}" for n in (0, 1, 1, 2)),
        "D:/t,A/9.JPG,img,false detection,0.9,False,02/05/24 03:00:00",
    ],
    "AddaxAI 7 detections or files": [
        "site_name,event_id,file_id,relative_path,datetime,detection_category,classification_label",
        *(f"A,e1,f{n},{n}.JPG,{BURST[n]},animal,fox" for n in (0, 1, 1, 2)),
        f"A,e2,f9,9.JPG,{LATER},person,",
    ],
    "AddaxAI 7 counts": [
        "event_id,site_name,event_start,category,classification_label,count,ai_count,human_count",
        f"e1,A,{BURST[0]},animal,fox,2,1,2",
        f"e2,A,{LATER},vehicle,,1,1,",
    ],
    "DeepFaune": [
        "filename,date,seqnum,predictionbase,scorebase,prediction,score,top1,count,humancount",
        *burst("F:\\t\\{n}.JPG,2024:05:01 21:00:0{n},1,cat,0.5,fox,0.9,fox,{count},0"),
        "F:\\t\\9.JPG,2024:05:02 03:00:00,2,vide,1,vide,1,vide,0,0",
    ],
    "camtrapR record table": [
        '"","Station","Species","DateTimeOriginal","delta.time.secs","FileName","metadata_Count"',
        *burst('"{n}","A","fox",{time},1,"{n}.JPG",{count}'),
        f'"9","A","human",{LATER},0,"9.JPG",1',
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_each_tool_gives_one_encounter_of_two_foxes(saved, caplog, name):
    path = saved(*TABLES[name])
    with caplog.at_level(logging.INFO, "wildspeed"):
        survey = read_survey(path)
    assert f"is read as {name}" in caplog.text
    fox, other = encounters(survey)
    assert fox == ("fox", BURST[0], 2)
    assert exclusion_named(other[0]) and other[1] == LATER
    assert not [warning for warning in survey.warnings if "not used" in warning]
    assert encounters(read_survey(pd.read_csv(path))) == [fox, other]
    assert encounters(Survey.from_records(table_records(path))) == [fox, other]


def test_wildtraxs_older_report_has_no_ids_for_its_pictures(saved):
    header = "location,date_detected,field_of_view,scientific_name,common_name,age_class,"
    tags = ["Adult,1", "Juv,2"] * 2
    rows = [f'A," {BURST[0]}",WITHIN,Alces alces,Moose,{tag},12' for tag in tags]
    survey = read_survey(saved(f"{header}number_individuals,hourly_wind_speed", *rows))
    assert (encounters(survey), len(survey.warnings)) == ([("Moose", BURST[0], 3)], 1)


def test_camtraprs_station_may_have_any_header(saved):
    header = '"";"Estacion";"Camera";"Species";"DateTimeOriginal";"delta.time.secs"'
    survey = read_survey(saved(header, *(f'"{n}";"E{n}";"C1";"fox";{LATER};0' for n in (1, 2))))
    assert list(survey.passages["site"]) == ["E1", "E2"]


def test_a_blank_tick_overrules_a_models_failure_to_name(saved):
    header = "deployment_id,sequence_id,is_blank,genus,species,common_name,start_time"
    rows = [f"d,{n},{n},{'No CV Result,' * 3}{time}" for n, time in enumerate((BURST[0], LATER))]
    assert list(read_survey(saved(header, *rows)).passages["species"]) == ["unlabelled", "empty"]


def test_an_epithet_is_not_a_species(saved):
    kinds = ["Ursus,americanus,Black Bear", "Lepus,americanus,", "Homo,sapiens,Human-Biker"]
    rows = [
        f"d,{n},{n}.JPG,gs://{n},0,{kinds[n % 3]},2024-06-{n + 1:02} {n:02}:15:00"
        for n in range(24)
    ]
    times = saved(INSIGHTS, *rows)
    for bear in ("Black Bear", "Ursus americanus"):
        speeds = pd.DataFrame({"species": bear, "speed": np.linspace(0.4, 0.9, 6)})
        result = estimate(read_survey(speeds, times=times), replicates=20)
        found = {
            each.name: (each.n_speed, each.n_activity, each.row()["n_sites"]) for each in result
        }
        assert found == {bear: (6, 8, 0), "Lepus americanus": (0, 8, 0)}


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        ("genus,species", ["Lynx,canadensis"], ["Lynx canadensis"]),
        ("genus,species", ["Lynx,Lynx canadensis"], ["Lynx canadensis"]),
        ("genus,species", ["Vulpes,Red fox"], ["Red fox"]),
        ("species,common name", ["canadensis,Lynx", "canadensis,Elk"], ["Lynx", "Elk"]),
        ("species,common name", ["fox,Red fox", "hare,Brown hare"], ["fox", "hare"]),
        ("species,person", [",Ann", "fox,Ann"], ["unlabelled", "fox"]),
        ("species,empty", [",true", "fox,true"], ["empty", "fox"]),
    ],
)
def test_which_column_names_the_species(saved, header, rows, expected):
    survey = read_survey(saved(f"{header},speed", *(f"{row},1" for row in rows)))
    assert survey.passages["species"].tolist() == expected


def test_pictures_are_grouped_within_each_camera_and_species(saved):
    rows = [
        f"{n}.JPG,Survey\\{folder}\\DCIM\\100RECNX,{time},{first},1,{second},3"
        for folder, first, second in (("A", "fox", "hare"), ("B", "fox", ""), ("C", "", ""))
        for n, time in enumerate((*BURST, LATER))
    ]
    survey = read_survey(saved("File,RelativePath,DateTime,Species1,Count1,Species2,Count2", *rows))
    found = survey.passages.groupby(["site", "species"], observed=True)["count"].agg(list)
    assert found.to_dict() == {("A", "fox"): [1, 1], ("A", "hare"): [3, 3], ("B", "fox"): [1, 1]}
    assert "no label (4)" in survey.warnings[0]


def test_bursts_are_known_by_their_times_alone_and_encounters_are_left_apart(saved):
    assert len(read_survey(saved("site,species,time", *burst("A,fox,{time}")))) == 1
    vague = read_survey(
        saved(
            "site,species,time",
            *(f"A,{name},1/5/2024 21:00:0{n}" for n, name in enumerate(["fox", "Fox", "fox."])),
        )
    )
    assert len(vague) == 1 and "--day-first" in vague.warnings[-1]
    assert len(read_survey(saved("site,species,time", *burst("A,fox,2024-05-01 21:0{n}")))) == 3
    header = "file,species,time,speed"
    assert len(read_survey(saved(header, *burst("{n}.JPG,fox,{time},0.5")))) == 1
    assert len(read_survey(saved(header, *burst("{n}.JPG,fox,{time},0.5{n}")))) == 3


def test_a_speed_on_one_picture_is_its_encounters(saved):
    cells = ("2.5,", ",", ",36", ",", ",72", ",")
    rows = [f"{n}.JPG,fox,2024-05-01 21:00:0{n},{each}" for n, each in enumerate(cells)]
    survey = read_survey(saved("file,species,time,radius,Speed (km/h)", *rows))
    assert survey.numbers("speed_m_s").tolist() == [10, 20]
    assert (survey.numbers("first_distance_m")[0], encounters(survey)[0][1]) == (2.5, BURST[0])


def test_times_that_are_all_midnight_are_dates(saved):
    rows = [f"d,{n},{n}.JPG,gs://,0,Vulpes,vulpes,fox,2024-05-0{n} 00:00:00" for n in range(1, 9)]
    assert set(read_survey(saved(INSIGHTS, *rows)).labels("time_fault")) == {"date_with_no_time"}


def test_columns_that_matter_are_used_or_named(saved):
    header = "species,speed,Herd size,Scent lure,Trail cam,Country,Camera problem,Encounter"
    path = saved(header, "fox,1,4,yes,Bushnell,Peru,no,e1")
    assert "not used: Herd size, Scent lure." in read_survey(path).warnings[0]
    named = read_survey(path, columns={"count": "Herd size", "baited": "Scent lure"})
    assert (named.warnings, named.numbers("count")[0], named.flags("baited")[0]) == ((), 4, True)


def effort_days(survey):
    return (survey.effort.groupby("deployment")["duration_s"].sum() / 86_400).to_dict()


@pytest.mark.parametrize(
    ("lines", "days"),
    [
        (["Setup_date,Retrieval_date,Problem1_from,Problem1_to", "01/05/2024,31/05/2024,,"], 30),
        (
            ["start,end,Problem1_from,Problem1_to", "2024-05-01,2024-05-31,2024-05-10,2024-05-20"],
            20,
        ),
        (["Setup_date,Retrieval_date,Problem1_from,Problem1_to", "1/5/24,31/5/24,11/5/24,NA"], 10),
        (
            [
                "start,end,Problem1_from,Problem1_to,Problem2_from,Problem2_to",
                "1.5.2024,31.5.2024,3.5.2024,8.5.2024,6.5.2024,9.6.2024",
            ],
            2,
        ),
        (["start_date,start_time,end_date,end_time", "2024-05-01,06:00,2024-05-02,18:00"], 1.5),
        (["start,end", "2024-05-01T00:00+14:00,2024-05-02T00:00+02:00"], 1.5),
    ],
)
def test_effort_leaves_out_downtime(saved, foxes, lines, days):
    stations = saved(f"Station,{lines[0]}", f"S1,{lines[1]}")
    survey = read_survey(foxes, deployments=stations)
    assert effort_days(survey) == {"S1": days}
    assert not [warning for warning in survey.warnings if stations.name in warning]


def test_a_table_that_gives_no_effort_says_so_and_its_columns_can_be_named(saved, foxes):
    stations = saved("Plot,Out,In,Downtime days", "S1,2024-05-01,2024-05-04,1")
    warnings = read_survey(foxes, deployments=stations, columns={"site": "Plot"}).warnings
    assert "not used: Downtime days" in warnings[0] and "no start and end" in warnings[1]
    named = {"site": "Plot", "start": "Out", "end": "In"}
    assert effort_days(read_survey(foxes, deployments=stations, columns=named)) == {"S1": 3}
    with pytest.raises(TableError, match="no column for Back"):
        read_survey(foxes, deployments=stations, columns=named | {"end": "Back"})


def test_wildlife_insights_deployments(saved):
    deployments = saved(
        "deployment_id,placename,longitude,latitude,start_date,end_date,bait_type,feature_type,"
        "camera_id,camera_functioning",
        "d,Oak,5,52,2024-05-01 00:00:00,2024-05-11 00:00:00,None,Trail game,7,Camera Functioning",
        "e,Elm,5,52,2024-05-01 00:00:00,2024-05-06 00:00:00,Scent,None,7,Wildlife Damage",
        name="deployments.csv",
    )
    images = saved(*TABLES["Wildlife Insights images"], name="images.csv")
    survey = read_survey(images, deployments=deployments)
    assert effort_days(survey) == {"d": 10, "e": 5}
    places = survey.deployments[["site", "baited", "on_trail"]].to_numpy().tolist()
    assert places == [["Oak", 0, 1], ["Elm", 1, 0]]
    assert "not used: camera_functioning" in survey.warnings[-1]
    with pytest.raises(TableError, match=r"Wildlife Insights.*--deployments"):
        read_survey(images.parent)


def test_importing_further_tables_gives_the_same_estimates(saved, foxes, rng):
    foxes = foxes.assign(first_distance_m=rng.uniform(1, 7, 60), angle_deg=rng.uniform(0, 20, 60))
    options = {
        "times": saved(foxes[["species", "site", "time"]].to_csv(index=False), name="times.csv"),
        "deployments": saved(
            "Station,Setup_date,Retrieval_date,Problem1_from,Problem1_to,Bait",
            *(f"S{n},2024-03-14,2024-03-2{n + 3},2024-03-16,2024-03-18,{n == 0}" for n in range(7)),
            name="stations.csv",
        ),
    }
    path = saved(foxes[:40].to_csv(index=False))
    expected = estimate(read_survey(path, **options), replicates=20)["fox"].row()
    imported = Survey.from_records(table_records(path, **options))
    assert expected["density_km2"] > 0
    assert estimate(imported, replicates=20)["fox"].row() == pytest.approx(expected)


def test_an_interrupted_replay_is_called_one(tmp_path):
    (tmp_path / ".replay").mkdir()
    with pytest.raises(RecordError, match="interrupted"):
        read_survey(tmp_path)


def test_timelapse_templates_with_their_own_columns(saved):
    survey = read_survey(
        saved(
            "File,RelativePath,Folder,Date,Time,DeleteFlag,Service,Animal,Count,",
            "1.JPG,100RECNX,North,27-May-2024,10:00:00,false,true,,0,",
            "2.JPG,100RECNX,North,29-May-2024,04:00:00,false,false,elk,3,",
            "1.JPG,100RECNX,South,29-May-2024,04:00:10,false,false,elk,1,",
        )
    )
    assert [(name, n) for name, _, n in encounters(survey)] == [
        ("setup", 1),
        ("elk", 3),
        ("elk", 1),
    ]
    assert survey.passages["site"].tolist() == ["North", "North", "South"]


@pytest.mark.parametrize(
    ("label", "reason"),
    [
        *(("Gente", "person"), ("Homo species", "person"), ("Vehicle Truck Car", "vehicle")),
        *(("Corrupted", "false_trigger"), ("Out of Range", "false_trigger")),
        *(("Hunter's hartebeest", None), ("Humboldt marten", None)),
    ],
)
def test_labels_that_are_not_wildlife(label, reason):
    assert exclusion_named(label) == reason


def test_a_wildlife_insights_camera_is_no_site(saved):
    deployments = saved(
        "deployment_id,start_date,end_date,camera_id,camera_functioning",
        "a,2024-04-01,2024-05-03,7,Camera Functioning",
        "b,2024-05-03,2024-06-03,7,Camera Functioning",
        name="deployments.csv",
    )
    survey = read_survey(
        saved("deployment,species,time", f"a,fox,{LATER}"), deployments=deployments
    )
    assert "site" not in survey.deployments or survey.deployments["site"].isna().all()


def test_addaxais_table_of_files_is_refused_with_the_right_one(saved):
    path = saved(
        "absolute_path,relative_path,data_type,n_detections,DateTime", f"a,b,img,0,{LATER}"
    )
    with pytest.raises(TableError, match=r"results_detections\.csv"):
        read_survey(path)
