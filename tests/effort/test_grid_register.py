"""Vessel tables as people keep them."""

import numpy as np
import pandas as pd
import pytest

from darkwake.effort.register import read_register
from darkwake.files import InputError

HP, CV = 0.7457, 0.73549875


@pytest.fixture
def about(tmp_path):
    def read(text, ids=("227000001", "227000002"), **options):
        (tmp_path / "fleet.csv").write_text(text.replace("#", "22700000"), encoding="utf-8")
        return read_register(tmp_path / "fleet.csv", **options).about(pd.Series(ids, dtype="str"))

    return read


@pytest.mark.parametrize(
    ("text", "powers"),
    [
        ("mmsi,power_kw\n#1,300\n#2,1200\n", [300, 1200]),
        ("MMSI,EnginePowerHP\n#1.0,300\n227 000 002,1200\n", [300 * HP, 1200 * HP]),
        ("Flotte 2024\n\nNavire;MMSI;Puissance (CV)\nA;#1;300,5\nB;#2;1 200\n", [300.5 * CV, 1200 * CV]),
        ('mmsi,kW\n#1,300\n#2,"1,200"\n', [300, 1200]),
        ("mmsi;kW\n#1;300\n#2;1.200\n", [300, 1200]),
        ("mmsi,kW\n#1,73.5\n#2,7.355\n", [73.5, 7.355]),
        ("mmsi,kW\n#1,73.550\n#2,220.650\n", [73.55, 220.65]),
        ('mmsi,kW\n#1,"1,300.5"\n#2,"1.200,5"\n', [1300.5, 1200.5]),
        ("mmsi,kW\n#1,3.305E+02\n#2,\uff18\uff18\n", [330.5, 88]),
        ("mmsi,engine\n#1,2 x 150 HP\n#2,88kW\n", [300 * HP, 88]),
        ("mmsi,power,unit\n#1,300,hp\n#2,88,KW\n", [300 * HP, 88]),
        ("mmsi,hp,kw\n#1,402,300\n#2,100,\n", [300, 100 * HP]),
        ("CFR;MMSI;Power of main engine;Power of auxiliary engine\nFRA1;#1;300;20\nFRA2;#2;88;0\n", [300, 88]),
        ("mmsi,engine_power_kw_inferred,engine_power_kw_gfw\n#1,1,300\n#2,2,88\n", [300, 88]),
        ("VE_REF,VE_KW,LE_KW_HOURS\n#1,300,9\n#1,300,8\n#2,88,7\n", [300, 88]),
    ],
)
def test_power_is_read_in_any_unit_and_spelling(about, text, powers):
    assert about(text)["power_kw"].tolist() == pytest.approx(powers)


def test_the_id_is_in_whichever_column_matches_the_tracks(about):
    table = "No,MMSI,Call sign,Length,kW\n1,#1,f-abc,7,300\n2,#2,FXYZ,1,88\n"
    assert about(table, ["FABC", "FXYZ"])["power_kw"].tolist() == [300, 88]
    assert about("id,boat,kW\n1,007,300\n2,9,88\n", ["7", "1", "2"])["power_kw"].fillna(0).tolist() == [300, 0, 0]
    assert about("boat,kW\n1-23,300\n123,88\n", ["1-23", "12-3", "123"])["power_kw"].fillna(0).tolist() == [300, 0, 88]


def test_each_vessel_without_a_power_says_why(about):
    rows = "a,n/a,OTB\nb,0,otb\nc,about 90,OTB\nd,90,\nd,140,GNS\ne,-5,\nf,90,\n"
    found = about("vessel,power,gear\n" + rows, list("abcdefg"), power_unit="hp")
    assert found["power_kw"].to_numpy() == pytest.approx([*[np.nan] * 5, 90 * HP, np.nan], nan_ok=True)
    assert found["gear"].tolist() == ["OTB", "OTB", "OTB", "GNS", "", "", ""]
    assert found["note"].tolist() == [
        *["no power in the vessel table"] * 2,
        "can't read its power, about 90",
        "the vessel table gives it several powers",
        "can't read its power, -5",
        "",
        "not in the vessel table",
    ]
    assert about("mmsi,Engin\n#1,chalut\n")["gear"].tolist() == ["chalut", ""]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("mmsi,power\n#1,300\n", {}, "in kW or horsepower"),
        ("mmsi,power_kw\n#1,300\n", {"power_unit": "hp"}, "not in the --power-unit"),
        ("mmsi,power\n#1,300\n", {"power_unit": "oars"}, "not a unit"),
        ("mmsi,kW\n#1,7.355\n", {}, "thousands or has decimals"),
        ("mmsi,port kW,starboard kW\n#1,300,200\n", {}, "different powers"),
        ("name,length,kW\nSEA STAR,12,300\n", {}, "such as '227000001'"),
        ("mmsi,length\n#1,12\n", {}, "one of power"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(about, text, options, cause):
    with pytest.raises(InputError, match=cause):
        about(text, **options)
