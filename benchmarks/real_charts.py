"""The charts that benchmarks build from the real data."""

from darkwake.maps import build_chart

EFFORT = {
    "Argentina": "mmsi_daily_argentina_2016.csv.gz",
    "Fiji": "mmsi_daily_fiji_2015-2016.csv.gz",
    "Italy": "global_2016_0p1deg.tif",
    "Galapagos": "mmsi_daily_galapagos_2015-2016.csv.gz",
}


def senegal(data):
    maps = data / "maps"
    effort = maps / "effort" / "senegal_mauritania_2017-2020_0p01deg.tif"
    return build_chart(maps / "eez" / "west_africa_eez_v11.geojson", "8371", effort=[effort])


def real_chart(data, zone):
    if zone == "Senegal":
        return senegal(data)
    maps = data / "maps"
    effort, depth = maps / "effort" / EFFORT[zone], maps / "bathymetry" / "etopo5_global.tif"
    return build_chart(maps / "eez" / "world_eez_v11_from_tiles.geojson.gz", zone, effort=[effort], depth=depth)
