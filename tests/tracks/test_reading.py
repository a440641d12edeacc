"""The same small table, saved in every way that people save it."""

import bz2
import gzip
import json
import lzma
import tarfile
import zipfile

import pandas as pd
import pyarrow as pa
import pytest

from darkwake.files import InputError
from darkwake.tracks import ReadOptions, open_tracks, read_tracks
from darkwake.tracks.reading import parse_ids, parse_times, read_table

CLEAN = """mmsi,timestamp,lat,lon,sog,cog,name
006630001,2024-03-15 08:00:00,14.5,-17.75,4.5,180.5,SOKONÉ
006630001,2024-03-15 13:30:00,14.25,-17.75,3.5,181.5,SOKONÉ
227302000,2024-03-04 23:59:00,-1.5,2.125,0.5,10,PRINS
"""
EXPECTED = {
    "vessel_id": ["006630001", "006630001", "227302000"],
    "timestamp": [pd.Timestamp(time, tz="UTC") for time in ("2024-03-15 8:00", "2024-03-15 13:30", "2024-03-04 23:59")],
    "lon": [-17.75, -17.75, 2.125],
    "lat": [14.5, 14.25, -1.5],
    "speed_kn": [4.5, 3.5, 0.5],
    "course_deg": [180.5, 181.5, 10.0],
    "name": ["SOKONÉ", "SOKONÉ", "PRINS"],
}
FRENCH = """Export du centre de surveillance;;;;;;;
;;;;;;;
MMSI;Date;Heure;Latitude (°);Longitude (°);Vitesse (nds);Cap;Nom du navire
006630001;15/03/2024;08:00;14,5;-17,75;4,5;180,5;SOKONÉ
;;;;;;;

006630001;15/03/2024;13:30;14,25;-17,75;3,5;181,5;SOKONÉ
227 302 000;04/03/2024;23:59;-1,5;2,125;0,5;10;PRINS
"""
FRAME = pd.DataFrame(EXPECTED)
RECORDS = json.loads(FRAME.to_json(orient="records", date_format="iso"))
FEATURES = [
    {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [row["lon"], row["lat"]]},
        "properties": {key: value for key, value in row.items() if key not in ("lon", "lat")},
    }
    for row in RECORDS
]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="tracks.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def read(source, **options):
    return read_tracks(source, ReadOptions(**options))[list(EXPECTED)].to_dict("list")


def with_times(*times):
    lines = CLEAN.splitlines()
    return "\n".join([lines[0], *(f'{row[:9]},"{time}"{row[29:]}' for row, time in zip(lines[1:], times, strict=True))])


SAME_TABLE = {
    "plain": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars and spaces": CLEAN.replace(",", " | "),
    "windows": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "utf-16": CLEAN.encode("utf-16"),
    "french": FRENCH,
    "french windows-1252": FRENCH.encode("cp1252"),
    "quoted": "\n".join(", ".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("227302000", CLEAN.partition("\n")[0] + "\n227302000"),
    "trailing commas": CLEAN.replace("É\n", "É,,\n"),
    "footer": CLEAN + "# Exported 2024-03-16",
    "float ids": CLEAN.replace("227302000", "227302000.0"),
    "ids kept as text": CLEAN.replace("006630001", "'006630001"),
    "degrees and minutes": CLEAN.replace("14.5,", "14°30'N,").replace("-17.75", "17° 45.0' W"),
    "real minus": CLEAN.replace(",-", ",\u2212"),
    "zero to 360": CLEAN.replace("-17.75", "342.25"),
    "offsets": with_times("2024-03-15T09:00:00+01:00", "2024-03-15T13:30:00.000Z", "2024-03-04 23:59:00 UTC"),
    "american": with_times("3/15/24 8:00 AM", "3/15/24 1:30 PM", "3/4/24 11:59 PM"),
    "german": with_times("15.03.2024 08:00", "15.03.2024 13:30:00", "04.03.2024 23:59"),
    "month names": with_times("15-Mar-2024 08:00", "15 mars 2024 13h30", "Monday, March 4, 2024 23:59"),
    "packed": with_times("20240315_080000", "20240315133000", "202403042359"),
    "numbers": with_times("1710489600", "1710509400000", "45355.9993055556"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "parquet": FRAME.to_parquet(),
    "json": json.dumps(RECORDS, indent=1),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json lines of mixed types": "\n".join(map(json.dumps, RECORDS)).replace("14.25", '"14.25"'),
    "json reply": json.dumps({"data": {"total": 3, "nodes": [{"report": row} for row in RECORDS]}}),
    "json by column": FRAME.to_json(date_format="iso"),
    "geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
    "geojson lines": "\n".join(map(json.dumps, FEATURES)),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_tracks(saved, form):
    assert read(saved(SAME_TABLE[form], "tracks")) == EXPECTED


def test_a_workbook_with_a_title_and_a_sheet_of_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "tracks.xlsx") as book:
        pd.DataFrame({"Notes": ["Exported for the patrol"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.assign(timestamp=FRAME["timestamp"].dt.tz_localize(None)).to_excel(book, index=False, startrow=2)
        book.sheets["Sheet1"]["A1"] = "March"
    assert read(tmp_path / "tracks.xlsx") == EXPECTED


def test_geoparquet_and_a_geodataframe(tmp_path):
    import geopandas

    points = geopandas.points_from_xy(FRAME["lon"], FRAME["lat"], crs=4326)
    frame = geopandas.GeoDataFrame(FRAME.drop(columns=["lon", "lat"]), geometry=points)
    frame.to_parquet(tmp_path / "points.parquet")
    assert read(tmp_path / "points.parquet") == read(frame.set_index("timestamp")) == EXPECTED


def test_folders_globs_and_archives_are_read_once_and_other_files_passed_over(saved, tmp_path):
    header, *rows = CLEAN.splitlines()
    days = [saved(f"{header}\n{row}\n", f"days/{day}.csv") for day, row in enumerate(rows)]
    saved("vessel,valid_from\n1,2024-01-01\n", "days/licences.csv")
    with zipfile.ZipFile(tmp_path / "days.zip", "w") as archive, tarfile.open(tmp_path / "days.tgz", "w:gz") as tar:
        for day in days:
            archive.write(day, day.name)
            tar.add(day, day.name)
    for source in ("days", "days/*.csv", "days.zip", "days.tgz"):
        assert read(tmp_path / source) == EXPECTED
    with open_tracks([tmp_path / "days", days[0]]) as fleet:
        assert (fleet.files, sum(fleet.account.values())) == (days, 3)
        assert "licences.csv has no column for lat" in fleet.notes[0]


@pytest.mark.parametrize(
    ("text", "vessel"),
    [
        ('"lon","lat","course","timestamp","speed","seg_id"\n-17.5,14.5,90,2024-03-04T08:00:00.000Z,4.5,'
         "663092000-2024-01-01T00:09:05.000000Z-1", "663092000"),
        ("VE_COU,VE_REF,SI_LATI,SI_LONG,SI_DATE,SI_TIME,SI_SP,SI_HE\n"
         "SEN,0042,14.5,-17.5,04/03/2024,08:00,4.5,90", "0042"),
        ("mmsi;imo_nr;length;date_time_utc;lon;lat;sog;cog;true_heading;nav_status;message_nr\n"
         "257000001;9000001;40;2024-03-04 08:00:00;-17.5;14.5;4.5;90;511;7;1", "257000001"),
        ("MMSI,SHIP_ID,STATUS,SPEED,LON,LAT,COURSE,HEADING,TIMESTAMP\n247039300,5,0,45,-17.5,14.5,90,88,2024-03-04T08:00",
         "247039300"),
        ("id,mmsi,time (UTC+1),lat,lon,Speed (km/h),course\n1,77,2024-03-04 09:00,14.5,-17.5,8.334,90", "77"),
    ],
    ids=["GFW map", "TACSAT", "Kystverket", "MarineTraffic", "units in the header"],
)  # fmt: skip
def test_providers_layouts(saved, text, vessel):
    row = read_tracks(saved(text)).iloc[0].tolist()[:6]
    assert row == [vessel, pd.Timestamp("2024-03-04 08:00", tz="UTC"), -17.5, 14.5, 4.5, 90]


def test_options_cover_what_the_aliases_miss(saved):
    text = with_times("15|03|2024 09:00", "15|03|2024 14:30", "05|03|2024 00:59").replace("É", "Ж")
    path = saved(text.replace("mmsi,timestamp,lat", "судно,when,Y_POS").encode("cp1251"))
    columns = {"id": "судно", "timestamp": "when", "lat": "y pos"}
    found = read(path, columns=columns, encoding="cp1251", timezone="Europe/Paris", time_format="%d|%m|%Y %H:%M")
    assert found == EXPECTED | {"name": ["SOKONЖ", "SOKONЖ", "PRINS"]}


def test_a_file_can_be_named_for_its_vessel(saved):
    path = saved("time,lat,lon\n2024-03-04 08:00,14.5,-17.5\n", "pirogue 7.csv")
    assert read(path, columns={"vessel_id": "@file"})["vessel_id"] == ["pirogue 7"]


def test_the_hour_that_clocks_repeat_is_read_in_order():
    local = pd.Series([f"2024-10-27 {clock}" for clock in ("01:40", "02:10", "02:40", "02:10", "02:40", "03:10")])
    expected = pd.date_range("2024-10-26 23:40", periods=6, freq="30min", tz="UTC")
    assert parse_times(local, timezone="Europe/Paris").tolist() == expected.tolist()


def test_day_and_month_are_never_guessed(saved, tmp_path):
    path = saved(with_times("03/04/24 08:00", "03/04/24 13:30", "05/04/24 23:59"), "days/a.csv")
    with pytest.raises(InputError, match=r"ambiguous in '03/04/24 08:00'.*--time-format day-first"):
        read(path)
    assert read(path, time_format="month-first")["timestamp"][0] == pd.Timestamp("2024-03-04 08:00", tz="UTC")
    saved(with_times("13/04/24 08:00", "13/04/24 13:30", "15/04/24 23:59"), "days/b.csv")
    assert read(tmp_path / "days")["timestamp"][0] == pd.Timestamp("2024-04-03 08:00", tz="UTC")


def test_what_comes_late_in_a_large_file_counts(saved):
    rows = [f"{row},04/03/2024 08:00,14,-17,4,0,PLAIN\n" for row in range(100_000, 220_000)]
    path = saved(
        ("".join([CLEAN.partition("\n")[0], "\n", *rows]) + "007,13/03/2024 08:00,14.5,-17,4,0,É\n").encode("cp1252")
    )
    assert path.stat().st_size > 4 << 20
    tracks = read_tracks(path)
    assert tracks.loc[0, ["vessel_id", "lat", "name"]].tolist() == ["007", 14.5, "É"]
    assert (len(tracks), set(tracks["timestamp"].dt.month)) == (120_001, {3})


def test_a_stray_quote_swallows_no_row_and_a_cell_may_span_lines(saved):
    assert read(saved(CLEAN.replace("SOKONÉ", '"SOKONÉ')))["lat"] == EXPECTED["lat"]
    assert read(saved(CLEAN.replace("PRINS", '"PRINS\nBERNHARD"')))["name"][2] == "PRINS\nBERNHARD"


def test_every_row_is_accounted_for(saved):
    extra = [",2024-03-15 08:00,1,1,1,1,X", "5,,1,1,1,1,X", "5,soon,1,1,1,1,X", "5,2024-03-15 08:00,1,1,1,1,X,Y"]
    tracks = read_tracks(saved(CLEAN + "\n".join(extra) + "\n"))
    counted = {reason: count for reason, count in tracks.attrs["account"].items() if count}
    assert counted == {"kept": 3, "no id": 1, "no time": 2, "malformed": 1}
    assert any("'soon'" in note for note in tracks.attrs["notes"])


BAD = {
    "empty.csv": ("\n", "is empty"),
    "header.csv": (CLEAN.partition("\n")[0], "no rows"),
    "headless.csv": (CLEAN.partition("\n")[2], "header row"),
    "cut.csv": (CLEAN[:-20], "truncated"),
    "cut.csv.gz": (SAME_TABLE["gzip"][:-30], "truncated"),
    "cut.parquet": (SAME_TABLE["parquet"][:-30], "truncated"),
    "cut.json": (SAME_TABLE["json"][:-30], "truncated"),
    "cut.jsonl": (SAME_TABLE["json lines"][:-30], "truncated"),
    "cut.geojson": (SAME_TABLE["geojson"][:-2], "truncated"),
    "cut.xlsx": (b"PK\x03\x04" + bytes(100), "truncated"),
    "two.json": (SAME_TABLE["json"] * 2, "several JSON documents"),
    "deep.json": ("[" * 100_000, "not valid JSON"),
    "picture.csv": (b"\x89PNG\r\n\x1a\n" + bytes(100), "a picture"),
    "noise.csv": (bytes(range(256)) * 8, "--encoding"),
    "login.csv": ("<!DOCTYPE html><html>Sign in</html>", "web page"),
    "zone.geojson": (SAME_TABLE["geojson"].replace("Point", "Polygon"), "holds a Polygon"),
    "nowhere.csv": (CLEAN.replace("lat,lon", "a,b"), "--column lat=NAME --column lon=NAME"),
    "nobody.csv": (CLEAN.replace("mmsi", "a"), "--column vessel_id=NAME"),
    "numbered.csv": (CLEAN.replace("mmsi", "id").replace("006630001", "1", 1), "differs in every row"),
    "metres.csv": (CLEAN.replace("-17.75", "434561").replace("2.125", "434562"), "not in degrees"),
    "swapped.csv": (CLEAN.replace("14.", "114.").replace("-1.5", "120"), "swapped"),
    "rounded.csv": (CLEAN.replace("227302000", "2.27E+08"), "rounded, such as 2.27E"),
    "local.csv": (CLEAN.replace("timestamp", "Time (local)"), "--timezone"),
    "times.csv": (with_times("0912 23:59:55", "0912 23:49:55", "0912 23:39:55"), "--time-format"),
    "short.csv": (with_times("24-03-15 08:00", "24-03-15 13:30", "24-03-04 23:59"), "year, month and day"),
    "mixed.csv": (with_times("15/03/2024 08:00", "03/15/2024 13:30", "04/03/2024 23:59"), "mixes day-first"),
    "days.csv": (with_times("2024-03-15", "2024-03-15", "2024-03-15").replace("227302000", "006630001"), "time of day"),
    "bare.nmea": ("!AIVDM,1,1,,A,33nr7t001f13KNTOahh2@QpF00vh,0*58\n", "no times"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_input_gets_its_cause_and_leaves_no_output(saved, darkwake, tmp_path, name):
    content, cause = BAD[name]
    result = darkwake("tracks", "clean", saved(content, name), "--out", tmp_path / "out.csv")
    assert result.status == 2
    assert name in result.err and cause in result.err
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--column", "lat", "lat=Y_POS"),
        ("--column", "depth=z", "names no field"),
        ("--column", "speed=knts", "no file has a column"),
        ("--timezone", "Dakar", "not a time zone"),
        ("--encoding", "base64", "unknown"),
        ("--speed-unit", "furlongs", "not a unit"),
        ("--time-format", "%Q", "not a strptime pattern"),
    ],
)
def test_a_wrong_option_gets_its_cause(saved, darkwake, tmp_path, option, value, cause):
    result = darkwake("tracks", "clean", saved(CLEAN), "--out", tmp_path / "out.csv", option, value)
    assert result.status == 2
    assert option in result.err and cause in result.err


def test_a_side_table_is_text_whatever_its_dialect(saved):
    text = "Licences 2024;\n\nNavire;Début\n0012;15/01/2024\n;\n 663092000,0 ;01/02/2024\nX;\n"
    table = read_table(saved(text.encode("cp1252")))
    assert table.to_dict("list") == {"Navire": ["0012", "663092000,0", "X"], "Début": ["15/01/2024", "01/02/2024", ""]}
    assert parse_ids(table["Navire"]).tolist() == ["0012", "663092000", "X"]
    assert parse_times(table["Début"]).dt.strftime("%F").fillna("").tolist() == ["2024-01-15", "2024-02-01", ""]
    assert read_table(saved("mmsi\n001\n002\n")).to_dict("list") == {"mmsi": ["001", "002"]}
    assert read_table(saved("List,2024\n,mmsi,to\n0,001,2024\n1,002,2025\n")).columns.tolist() == ["mmsi", "to"]
    with pytest.raises(InputError, match="header row"):
        read_table(saved("663092000\n663092001\n"))
    with pytest.raises(InputError, match="Licences: day and month are ambiguous"):
        parse_times(table["Début"][1:], where="Licences")
    with pytest.raises(InputError, match="can't read 'soon'"):
        parse_times(pd.Series(["2024-01-01", "soon"]))
