// One vessel's track on the chart, with its silences and the map of the chosen one.

const DASHES = { incident: "7 6", unexplained: "4 5", innocent: "1 6" };

function hullsOf(vessel) {
  return vessel.hulls.map((hull) => ({
    ...hull,
    time: unpacked(hull.time),
    places: placesOf([hull.lon, hull.lat]),
    breaks: new Set(hull.breaks),
    fishing: fishingOf(hull),
  }));
}

// The positions of each stretch of apparent fishing. A silence ends one.
function fishingOf({ fishing: turns, breaks }) {
  const stretches = [];
  for (let turn = 0; turn < turns.length; turn += 2) {
    for (let k = turns[turn]; k < turns[turn + 1]; k++) {
      if (k === turns[turn] || breaks.includes(k - 1)) stretches.push([]);
      stretches.at(-1).push(k);
    }
  }
  return stretches;
}

// The runs between silences within a period, slow ones and fast ones. They also break on the far side of the globe.
function runsOf(hull, from, to) {
  const runs = { slow: [], fast: [] };
  let last = null;
  for (let k = 0; k + 1 < hull.time.length; k++) {
    const [here, next] = [hull.places[k], hull.places[k + 1]];
    const drawn = !hull.breaks.has(k) && hull.time[k + 1] >= from && hull.time[k] <= to && Math.abs(next.lng - here.lng) < 180;
    const pace = drawn ? (hull.speed[k] >= drawing.steamingKn ? "fast" : "slow") : null;
    if (pace && pace !== last) runs[pace].push([here]);
    if (pace) runs[pace].at(-1).push(next);
    last = pace;
  }
  return runs;
}

// The shorter way round.
function endsOf({ ends: [start, end] }) {
  return end ? [start, [end[0], L.Util.wrapNum(end[1], [start[1] - 180, start[1] + 180])]] : [start];
}

class TrackMap {
  constructor(container, vessel, hulls, choose) {
    Object.assign(this, { vessel, hulls, choose, map: chartMap(container) });
    this.layers = L.layerGroup().addTo(this.map);
    this.cursor = L.circleMarker([0, 0], { pane: "markerPane", radius: 6, color: "#fff", fillColor: colour("ink"), fillOpacity: 1, interactive: false });
  }

  // Draw a period boldly and the rest of the track faintly, and fit the map to the period.
  show(from, to, chosen) {
    this.layers.clearLayers();
    this.bounds = L.latLngBounds([]);
    for (const hull of this.hulls) {
      const line = { color: colour(hull.hull ? "other" : "track"), interactive: false };
      const [whole, runs] = [runsOf(hull, -Infinity, Infinity), runsOf(hull, from, to)];
      this.add(L.polyline([...whole.slow, ...whole.fast], { ...line, weight: 1, opacity: 0.2 }));
      const shown = hull.fishing.map((rows) => rows.filter((k) => hull.time[k] >= from && hull.time[k] <= to));
      // The first place is doubled, so that a stretch of one position shows as a dot.
      const fishing = shown.filter((rows) => rows.length).map((rows) => [rows[0], ...rows].map((k) => hull.places[k]));
      this.add(L.polyline(fishing, { ...line, className: "fishing", color: colour("fishing"), weight: 9 }));
      this.add(L.polyline(runs.fast, { ...line, weight: 1.1 }));
      this.add(L.polyline(runs.slow, { ...line, weight: 2.8 }));
      hull.places.forEach((place, k) => hull.time[k] >= from && hull.time[k] <= to && this.bounds.extend(place));
      const last = L.circleMarker(hull.places.at(-1), { radius: 5, color: "#fff", weight: 1.5, fillColor: line.color, fillOpacity: 1 });
      this.add(last.bindTooltip(`Last heard ${timeText(hull.time.at(-1))} UTC`));
    }
    this.vessel.silences.forEach((silence, index) => {
      if (index !== chosen && silence.end >= from && silence.start <= to) this.addSilence(silence, index, false);
    });
    if (chosen !== null) this.addChosen(this.vessel.silences[chosen], chosen);
    this.refit();
  }

  add(layer) {
    this.layers.addLayer(layer);
    return layer;
  }

  addSilence(silence, index, chosen) {
    const [ends, color] = [endsOf(silence), colour(silence.kind)];
    const line = L.polyline(ends, { color, weight: chosen ? 3 : 2, dashArray: DASHES[silence.kind] });
    const dots = ends.map((end) => L.circleMarker(end, { color, radius: chosen ? 5 : 2.5, weight: 2, fillColor: "#fff", fillOpacity: 1 }));
    const group = this.add(L.featureGroup([line, ...dots])).on("click", () => this.choose(index));
    if (!chosen) group.bindTooltip(`Silent from ${timeText(silence.start)} UTC: ${silence.kind}`, { sticky: true });
    return dots;
  }

  addChosen(silence, index) {
    const regions = silence.regions ?? [];
    regions.forEach((region, k) => {
      const style = { pane: "heat", className: "region", color: colour("heat-1"), weight: 1, stroke: k === 0, interactive: false };
      const shape = this.add(L.polygon(ringsOf(region), { ...style, fillColor: colour(`heat-${regions.length - k}`), fillOpacity: 0.55 }));
      if (region.length) this.bounds.extend(shape.getBounds());
    });
    const ends = endsOf(silence);
    this.addSilence(silence, index, true).forEach((dot, k) => {
      const above = ends[k][0] > ends.at(k - 1)[0] || (ends[k][0] === ends.at(k - 1)[0] && k === 0);
      const label = { permanent: true, className: "end", direction: above ? "top" : "bottom", offset: [0, above ? -2 : 2] };
      dot.bindTooltip(k ? "heard again" : "fell silent", label);
      this.bounds.extend(ends[k]);
    });
  }

  point(place) {
    if (place) this.cursor.setLatLng(place).addTo(this.map);
    else this.cursor.remove();
  }

  refit() {
    this.map.invalidateSize();
    if (this.bounds.isValid()) this.map.fitBounds(this.bounds, { padding: [34, 34], maxZoom: 11, animate: false });
  }
}
