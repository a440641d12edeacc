"""The charts that benchmarks build from the real data."""

from darkwake.maps import build_chart


def senegal(data):
    maps = data / "maps"
    effort = maps / "effort" / "senegal_mauritania_2017-2020_0p01deg.tif"
    return build_chart(maps / "eez" / "west_africa_eez_v11.geojson", "8371", effort=[effort])
