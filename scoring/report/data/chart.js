// The chart under every map, and what all the drawings share.

const drawing = JSON.parse(document.getElementById("drawing").textContent);
const pageStyle = getComputedStyle(document.documentElement);
const colour = (name) => pageStyle.getPropertyValue(`--${name}`).trim();

function unpacked(differences, scale = 1) {
  let sum = 0;
  return differences.map((difference) => (sum += difference) / scale);
}

function placesOf([lons, lats]) {
  const lon = unpacked(lons, drawing.chart.stepsPerDeg);
  return unpacked(lats, drawing.chart.stepsPerDeg).map((lat, k) => L.latLng(lat, lon[k]));
}

const ringsOf = (polygons) => polygons.map((rings) => rings.map(placesOf));

// Leaflet takes a string as HTML, so names go in as elements.
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function angleText(degrees, digits, sides) {
  const tenths = Math.round(Math.abs(degrees) * 600);
  const whole = String(Math.floor(tenths / 600)).padStart(digits, "0");
  return `${whole}°${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}′${sides[Number(degrees < 0)]}`;
}

const positionText = (place) => `${angleText(place.lat, 2, "NS")} ${angleText(place.wrap().lng, 3, "EW")}`;
const timeText = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 16).replace("T", " ");

const outlines = {
  zone: ringsOf(drawing.chart.zone),
  land: ringsOf(drawing.chart.land),
  border: drawing.chart.border.map(placesOf),
  grounds: drawing.chart.grounds.map(ringsOf),
  areas: drawing.chart.areas.map((area) => ({ ...area, outline: ringsOf(area.outline) })),
};

// A scale in nautical miles, and the position under the pointer.
function addRuler(map) {
  const [bar, position] = [element("div", "", "ruler"), element("div", "", "pointer")];
  Object.assign(L.control({ position: "bottomleft" }), { onAdd: () => bar }).addTo(map);
  Object.assign(L.control({ position: "bottomright" }), { onAdd: () => position }).addTo(map);
  map.on("moveend", () => {
    const middle = map.getSize().y / 2;
    const nmPerPixel = map.containerPointToLatLng([0, middle]).distanceTo(map.containerPointToLatLng([1, middle])) / 1852;
    const decade = 10 ** Math.floor(Math.log10(120 * nmPerPixel));
    const nm = decade * [5, 2, 1].find((step) => step * decade <= 120.001 * nmPerPixel);
    bar.style.width = `${nm / nmPerPixel}px`;
    bar.textContent = `${Number(nm.toPrecision(1))} nm`;
  });
  map.on("mousemove", (event) => (position.textContent = positionText(event.latlng)));
  map.on("mouseout", () => (position.textContent = ""));
}

// Panes from the bottom: the sea's layers, the dark-path map, land and lines, then Leaflet's own for the track.
function chartMap(container) {
  const map = L.map(container, { attributionControl: false, scrollWheelZoom: false, zoomSnap: 0.1, minZoom: 1, maxZoom: 14 });
  ["sea", "heat", "land"].forEach((pane, k) => (map.createPane(pane).style.zIndex = 250 + 10 * k));
  // The wheel scrolls the page until the map is clicked.
  map.on("click", () => map.scrollWheelZoom.enable()).on("mouseout", () => map.scrollWheelZoom.disable());
  addRuler(map);
  map.fitBounds(drawing.chart.bounds, { animate: false });

  const fill = (rings, pane, name, fillOpacity, more = {}) =>
    L.polygon(rings, { pane, color: colour(name), fillOpacity, stroke: false, interactive: false, ...more }).addTo(map);
  fill(outlines.zone, "sea", "zone", 1);
  outlines.grounds.forEach((rings) => fill(rings, "sea", "grounds", 0.13));
  for (const { kind, title, outline } of outlines.areas) {
    const area = fill(outline, "sea", kind, kind === "neighbour" ? 0 : 0.12, { stroke: true, weight: 1, interactive: true });
    area.bindTooltip(element("span", title), { sticky: true });
  }
  fill(outlines.land, "land", "land", 1, { stroke: true, weight: 1 });
  const line = { pane: "land", fill: false, interactive: false };
  L.polyline(outlines.border, { ...line, color: colour("border"), weight: 2 }).addTo(map);
  L.rectangle(drawing.chart.bounds, { ...line, color: colour("neighbour"), weight: 1, dashArray: "2 4" }).addTo(map);
  for (const [name, ...place] of drawing.chart.ports) {
    const port = L.circleMarker(place, { pane: "land", radius: 2.5, stroke: false, color: colour("soft"), fillOpacity: 1 });
    port.bindTooltip(element("span", name)).addTo(map);
  }
  return map;
}

// Returns the function that fits the map to its frame again.
function drawOverview(container, choose) {
  const map = chartMap(container);
  const bounds = L.latLngBounds(outlines.zone.flat(2));
  const onChart = L.latLngBounds(drawing.chart.bounds);
  for (const { place, title } of drawing.darkNow) {
    const ring = L.circleMarker(place, { radius: 4, weight: 1.5, color: colour("ink"), fillColor: "#fff", fillOpacity: 0.8 });
    ring.bindTooltip(element("span", `Dark now: ${title}`)).addTo(map);
    bounds.extend(place);
  }
  drawing.listed.forEach(({ place, title, tier }, index) => {
    const icon = L.divIcon({ html: element("i", index + 1, `pin ${tier}`), className: "", iconSize: [24, 24] });
    const pin = L.marker(place, { icon, zIndexOffset: -30 * index, riseOnHover: true, keyboard: false });
    pin.bindTooltip(element("span", title)).on("click", () => choose(index)).addTo(map);
    if (onChart.contains(place)) bounds.extend(place);
  });
  const refit = () => map.invalidateSize().fitBounds(bounds.isValid() ? bounds : onChart, { padding: [18, 18], animate: false });
  refit();
  return refit;
}
