"""Geodesy anywhere on Earth, against PROJ on the same sphere."""

import math

import pyproj
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from darkwake.maps.geodesy import NM_PER_DEG, bearing_deg, distance_nm, offset, wrap_deg

SPHERE = pyproj.Geod(a=math.degrees(NM_PER_DEG), f=0)
lons = st.floats(-180, 180) | st.floats(179, 181)
places = st.tuples(lons, st.floats(-90, 90))


def apart_deg(one, other):
    return abs(math.remainder(one - other, 360))


@given(st.floats(-1e6, 1e6) | st.floats(179.999999, 180.000001))
def test_wrapping_keeps_the_angle(angle):
    assert abs(wrap_deg(angle)) <= 180 + 1e-9 and apart_deg(wrap_deg(angle), angle) < 1e-9


@given(places, places, st.integers(-2, 2))
def test_distance_is_the_great_circles_from_either_end_and_in_any_numbering(one, other, turns):
    expected = pytest.approx(SPHERE.inv(*one, *other)[2], abs=1e-3)
    assert distance_nm(*one, *other) == expected and distance_nm(*other, one[0] + 360 * turns, one[1]) == expected


@given(st.tuples(lons, st.floats(-89, 89)), places)
def test_the_bearing_and_the_distance_lead_there(one, other):
    course = bearing_deg(*one, *other)
    reached = SPHERE.fwd(*one, course, distance_nm(*one, *other))[:2]
    assert 0 <= course <= 360 and SPHERE.inv(*reached, *other)[2] < 1e-3


@given(lons, st.floats(-70, 70), st.floats(-10, 10), st.floats(-10, 10))
def test_a_short_run_by_plane_sailing_has_its_length_and_course(lon, lat, east_nm, north_nm):
    assume(math.hypot(east_nm, north_nm) > 0.01)
    course, _, run_nm = SPHERE.inv(lon, lat, *offset(lon, lat, east_nm, north_nm))
    assert run_nm == pytest.approx(math.hypot(east_nm, north_nm), rel=0.005)
    assert apart_deg(course, math.degrees(math.atan2(east_nm, north_nm))) < 0.4
