// The map: the dataset's own places as a backdrop, and a query's answer on top.
import { card, element, title } from "./dom.js";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
const located = (places) => places.filter((place) => place.lat != null);
const spot = (place) => [place.lat, place.lon];

const map = L.map("map", { preferCanvas: true, worldCopyJump: true, minZoom: 2, maxZoom: 19, zoomSnap: 0.5 });
map.setView([20, 0], 2).attributionControl.setPrefix("Leaflet");
L.control.scale({ imperial: false }).addTo(map);
const [backdrop, answer] = [L.layerGroup().addTo(map), L.featureGroup().addTo(map)];
const pins = new Map();

export function useTiles({ url, credit }) {
  if (url) L.tileLayer(url, { maxZoom: 19, attribution: element("span", {}, credit).outerHTML }).addTo(map);
}

export function onPick(picked) {
  const pick = (point) => picked(`${point.lat.toFixed(5)},${point.wrap().lng.toFixed(5)}`);
  map.on("click", (event) => pick(event.latlng));
  map.getContainer().addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.target === event.currentTarget) pick(map.getCenter());
  });
}

export const onMove = (moved) => map.on("moveend", moved);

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

// Places arrive most visited first, so the best known are the ones that get a label.
export function drawBackdrop(places) {
  backdrop.clearLayers();
  const style = { radius: map.getZoom() < 14 ? 1.8 : 2.6, stroke: false, fillColor: colour("--place"), fillOpacity: 0.6 };
  const taken = [...pins.values()].map((pin) => map.latLngToContainerPoint(pin.getLatLng()));
  const room = taken.length + map.getSize().x / 50;
  for (const place of places) {
    L.circleMarker(spot(place), style).bindTooltip(() => card(place)).addTo(backdrop).bringToBack();
    if (!place.name || taken.length >= room || !map.getBounds().contains(spot(place))) continue;
    const at = map.latLngToContainerPoint(spot(place));
    if (taken.some((other) => Math.abs(other.x - at.x) < 170 && Math.abs(other.y - at.y) < 40)) continue;
    taken.push(at);
    const html = element("span", {}, place.name.length > 28 ? `${place.name.slice(0, 27)}…` : place.name);
    const icon = L.divIcon({ html, className: "landmark", iconAnchor: [-4, 8] });
    L.marker(spot(place), { icon, interactive: false, keyboard: false, zIndexOffset: -1000 }).addTo(backdrop);
  }
}

export function drawAnswer({ here, radiusKm, history, lists }) {
  answer.clearLayers();
  pins.clear();
  if (here && radiusKm) {
    const style = { color: colour("--ink"), weight: 1, dashArray: "4 4", fillOpacity: 0.03, interactive: false };
    L.circle(here, { radius: radiusKm * 1000, ...style }).addTo(answer);
  }
  const been = { color: "#fff", weight: 1, fillColor: colour("--been"), fillOpacity: 0.85 };
  for (const place of located(history)) {
    const radius = Math.min(4 + Math.log2(place.visits), 11);
    L.circleMarker(spot(place), { radius, ...been }).bindTooltip(() => card(place)).addTo(answer);
  }
  for (const { side, places } of lists) {
    // Two lists often share a place, so their pins stand either side of it.
    const iconAnchor = [lists.length === 1 ? 12 : side === "first" ? 22 : 2, 12];
    for (const place of located(places)) {
      const html = element("span", {}, `${place.rank}`);
      const icon = L.divIcon({ html, className: `pin ${side}`, iconSize: [24, 24], iconAnchor });
      const pin = L.marker(spot(place), { icon, title: title(place), keyboard: false, zIndexOffset: 1000 - place.rank });
      pins.set(place, pin.bindPopup(() => card(place)).addTo(answer));
    }
  }
  if (here) {
    const icon = L.divIcon({ className: "here", iconSize: [18, 18] });
    L.marker(here, { icon, interactive: false, keyboard: false, zIndexOffset: 2000 }).addTo(answer);
  }
}

// Brings points into view. Unless forced, a view that already shows them well is left alone.
export function frame(points, force) {
  if (!points.length) return;
  const bounds = L.latLngBounds(points);
  const shown = map.getBounds().contains(bounds) && Math.min(map.getBoundsZoom(bounds), 16) - map.getZoom() < 2;
  if (force || !shown) map.fitBounds(bounds, { padding: [45, 45], maxZoom: 16, animate: false });
}

export function point(place) {
  if (place.lat == null) return;
  map.getContainer().scrollIntoView({ block: "nearest" });
  map.panInside(spot(place), { padding: [80, 80], animate: false });
  map.openPopup(card(place), spot(place), { offset: [0, -4] });
}
