export const $ = (selector) => document.querySelector(selector);

// Names come from users' files, so they only ever enter the page as text nodes.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// Some sources have no names but readable ids, such as "checkpoint-charlie-berlin".
export const nameOf = (place) => place.name || (/[a-z]{2}-[a-z]*[g-z]/.test(place.poi_id) && place.poi_id);

// Whether only its tags could say what a place is.
export const isBare = (place) => !nameOf(place) && !place.category;

export const title = (place) => nameOf(place) || place.category || place.tags?.slice(0, 4).join(", ") || place.poi_id;

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// Letters, since the numbers are ranks.
export const stopLabel = (index) => String.fromCharCode(65 + (index % 26));

function distance(km) {
  return km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(1)} km`;
}

// A time as it is written, in whatever zone the browser is.
function time(text, day) {
  const date = new Date(`${text.slice(0, 10)}T00:00Z`);
  if (Number.isNaN(date.getTime())) return text;
  const written = date.toLocaleDateString("en-GB", { timeZone: "UTC", weekday: "short", ...day });
  return `${written} ${text.slice(11).replace(/^(\d\d:\d\d):00/, "$1")}`;
}

// A place's name and details, for a list or a popup.
export function card(place) {
  const details = [
    nameOf(place) ? place.category : place.category ? "unnamed" : place.tags?.length && `place ${place.poi_id}`,
    place.distance_km != null && `${distance(place.distance_km)} away`,
    place.open_until && `open until ${time(place.open_until)}`,
    place.visits && count(place.visits, "visit"),
    place.at && time(place.at, { day: "numeric", month: "short", year: "numeric" }),
  ];
  const reasons = (place.reasons ?? []).map((reason) => element("span", {}, reason));
  return element(
    "span",
    { title: place.poi_id },
    element("strong", {}, title(place)),
    " ",
    element("small", {}, details.filter(Boolean).join(" · ")),
    element("span", { className: "reasons" }, ...reasons),
  );
}
