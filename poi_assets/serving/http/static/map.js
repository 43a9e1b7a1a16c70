// The map: the dataset's own places and the towns as a backdrop, and a query's answer on top.
import { $, card, element, nameOf, stopLabel, title } from "./dom.js";

const CITY_M = 60_000;
const DOUBLE_CLICK_MS = 350;
const REACH_PX = 24;
const STREET_ZOOM = 11;
const USUAL_PLACES = 10;
// Leaflet stacks markers by their height on the screen, so ranks must be more than a pin apart to decide.
const [Z_TOP, Z_STEP] = [40_000, 30];

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
const located = (places) => places.filter((place) => place.lat != null);
const spot = (place) => [place.lat, place.lon];

const map = L.map("map", { preferCanvas: true, worldCopyJump: true, minZoom: 2, maxZoom: 19, zoomSnap: 0.5 });
map.setView([20, 0], 2).attributionControl.setPrefix("Leaflet");
L.control.scale({ imperial: false }).addTo(map);
const [backdrop, answer] = [L.layerGroup([], { attribution: "Towns: GeoNames" }).addTo(map), L.layerGroup().addTo(map)];
const pixel = (place) => map.latLngToContainerPoint(spot(place));
const drawn = { pins: [], history: [], backdrop: [] };
let tiles = null;

export function useTiles({ url, credit }) {
  if (url) tiles ??= L.tileLayer(url, { maxZoom: 19, attribution: element("span", {}, credit).outerHTML }).addTo(map);
}

function nearest(point) {
  const at = map.latLngToContainerPoint(point);
  const reached = Object.values(drawn).flat().map((place) => [at.distanceTo(pixel(place)), place]);
  return reached.filter(([away]) => away <= REACH_PX).sort(([a], [b]) => a - b)[0]?.[1];
}

// Calls back with "lat,lon" and the place there, if any. A click waits to see that it is not half of two.
let picked, waiting;
const pick = (point, place = nearest(point)) => picked(`${point.lat.toFixed(5)},${point.wrap().lng.toFixed(5)}`, place);

export function onPick(callback) {
  picked = callback;
  map.on("click dblclick", ({ type, latlng, originalEvent }) => {
    clearTimeout(waiting);
    if (type === "click" && originalEvent.detail < 2) waiting = setTimeout(pick, DOUBLE_CLICK_MS, latlng);
  });
  map.getContainer().addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === event.currentTarget) pick(map.getCenter());
  });
}

export const onMove = (moved) => map.on("moveend", moved);

export const closePopup = () => map.closePopup();

// The area in view, a little enlarged.
export function box() {
  const bounds = map.getBounds().pad(0.2);
  const wrap = (lon) => L.latLng(0, lon).wrap().lng;
  const across = bounds.getEast() - bounds.getWest() < 360;
  return {
    south: Math.max(bounds.getSouth(), -90),
    north: Math.min(bounds.getNorth(), 90),
    ...(across && { west: wrap(bounds.getWest()), east: wrap(bounds.getEast()) }),
  };
}

// Towns arrive largest first and places most visited first, so the best known are the ones that get a label.
export function drawBackdrop(places, towns) {
  backdrop.clearLayers();
  drawn.backdrop = places;
  const style = { radius: map.getZoom() < 14 ? 1.8 : 2.6, stroke: false, fillColor: colour("--place"), fillOpacity: 0.6 };
  for (const place of places) L.circleMarker(spot(place), style).bindTooltip(() => card(place)).addTo(backdrop).bringToBack();
  const taken = [];
  const label = (candidates, className, iconAnchor) => {
    const room = taken.length + map.getSize().x / 50;
    for (const place of candidates) {
      const [name, at] = [nameOf(place), pixel(place)];
      if (!name || taken.length >= room || !map.getBounds().contains(spot(place))) continue;
      if (taken.some(([other, apart]) => Math.abs(other.x - at.x) < 150 && Math.abs(other.y - at.y) < apart)) continue;
      taken.push([at, 36]);
      const html = element("span", {}, name.length > 26 ? `${name.slice(0, 25)}…` : name);
      const icon = L.divIcon({ html, className, iconAnchor });
      L.marker(spot(place), { icon, interactive: false, keyboard: false, zIndexOffset: -1000 }).addTo(backdrop);
    }
  };
  // Towns that have places come before larger ones that have none. A name stands below a pin on its town.
  const cell = (place) => `${pixel(place).divideBy(REACH_PX).floor()}`;
  const settled = new Set(places.map(cell));
  if (!tiles) label(towns.sort((a, b) => settled.has(cell(b)) - settled.has(cell(a))), "town", [0, -10]);
  taken.push(...drawn.pins.map((place) => [pixel(place), 22]));
  if (map.getZoom() >= STREET_ZOOM) label(places, "landmark", [-4, 8]);
}

function drawPin(place, text, className, iconAnchor, zIndexOffset) {
  const icon = L.divIcon({ html: element("span", {}, text), className: `pin ${className}`, iconSize: [24, 24], iconAnchor });
  const pin = L.marker(spot(place), { icon, title: title(place), keyboard: false, zIndexOffset }).addTo(answer);
  pin.on("click", () => ($("#adding").checked ? pick(pin.getLatLng(), place) : point(place)));
  drawn.pins.push(place);
}

// Lines are SVG, over the canvas of dots. Later steps are drawn darker.
const lines = L.svg();
function drawSteps(places, className) {
  places.slice(1).forEach((place, i) => {
    const style = { className, opacity: 0.2 + (0.7 * (i + 1)) / (places.length - 1), renderer: lines, interactive: false };
    L.polyline([spot(places[i]), spot(place)], style).addTo(answer);
  });
}

export function drawAnswer({ here, radiusKm, history = [], path = [], trail = [], lists = [] }) {
  map.closePopup();
  answer.clearLayers();
  Object.assign(drawn, { pins: [], history: located(history) });
  if (here && radiusKm) {
    const style = { color: colour("--ink"), weight: 1, dashArray: "4 4", fillOpacity: 0.03, interactive: false };
    L.circle(here, { radius: radiusKm * 1000, ...style }).addTo(answer);
  }
  const been = { color: "#fff", weight: 1, fillColor: colour("--been"), fillOpacity: 0.85 };
  for (const place of drawn.history) {
    const radius = Math.min(4 + Math.log2(place.visits), 11);
    L.circleMarker(spot(place), { radius, ...been }).bindTooltip(() => card(place)).addTo(answer);
  }
  drawSteps(located(path), "path");
  for (const last of located(path).slice(-1)) {
    const icon = L.divIcon({ className: "last", iconSize: [16, 16] });
    L.marker(spot(last), { icon, keyboard: false, bubblingMouseEvents: true }).bindTooltip(() => card(last)).addTo(answer);
  }
  drawSteps(located(trail), "trail");
  trail.forEach((stop, i) => stop.lat != null && drawPin(stop, stopLabel(i), "stop", [12, 26], Z_TOP));
  for (const { side, places } of lists) {
    // Two lists often share a place, so their pins stand either side of it.
    const anchor = [lists.length === 1 ? 12 : side === "first" ? 22 : 2, 12];
    for (const place of located(places)) drawPin(place, `${place.rank}`, side, anchor, Z_TOP - Z_STEP * place.rank);
  }
  if (here) {
    const icon = L.divIcon({ className: "here", iconSize: [18, 18] });
    L.marker(here, { icon, interactive: false, keyboard: false, zIndexOffset: Z_TOP + Z_STEP }).addTo(answer);
  }
  for (const [key, shown] of Object.entries({ been: history.length, path: path.length, here })) {
    $(`#legend .${key}`).parentNode.hidden = !shown;
  }
}

// The one city to show: where they are, their trail ends or they go most, or else the dataset's busiest.
// Gives the points to frame there, and how many places of the first list lie elsewhere.
export function focus({ here, history = [], trail = [], lists = [] }, busiest) {
  const [stops, usual] = [located(trail).reverse().map(spot), located(history).map(spot)];
  const corners = busiest ? [busiest.slice(0, 2), busiest.slice(2)] : [];
  const own = here ? [here, ...stops] : stops.length ? stops : usual.slice(0, USUAL_PLACES);
  const centre = own[0] ?? (busiest && L.latLngBounds(corners).getCenter());
  if (!centre) return { points: [] };
  const near = (point) => map.distance(centre, point) < CITY_M;
  const listed = lists.map(({ places }) => located(places).map(spot));
  const close = listed.flat().filter(near);
  // In the countryside, the map reaches as far as the list had to.
  if (here && !close.length) return { points: [here, ...listed.flat()] };
  const points = [...(own.length ? own.filter(near) : corners), ...close];
  return { points, elsewhere: listed[0]?.filter((point) => !near(point)).length };
}

export const view = () => [map.getZoom(), ...Object.values(map.getCenter()).map((x) => x.toFixed(6))].join("/");

// Goes to a view that `view` gave, or else to the points. Unless forced, a view that shows them well is left alone.
export function frame(saved, points, force) {
  map.invalidateSize({ pan: false });
  const [zoom, lat, lon] = saved.split("/").map(Number);
  if ([zoom, lat, lon].every(Number.isFinite)) return map.setView([lat, lon], zoom, { animate: false });
  if (!points.length) return;
  const bounds = L.latLngBounds(points);
  const shown = map.getBounds().contains(bounds) && Math.min(map.getBoundsZoom(bounds), 16) - map.getZoom() < 2;
  const clicking = $("#adding").checked && map.getBounds().contains(points[0]);
  if (force || !(shown || clicking)) map.fitBounds(bounds, { padding: [45, 45], maxZoom: 16, animate: false });
}

export function point(place) {
  map.getContainer().scrollIntoView({ block: "nearest" });
  if (map.getBounds().pad(1).contains(spot(place))) map.panInside(spot(place), { padding: [80, 80], animate: false });
  else map.setView(spot(place), map.getZoom(), { animate: false });
  map.openPopup(card(place), spot(place), { offset: [0, -4] });
}
