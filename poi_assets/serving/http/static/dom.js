// Names come from users' files, so they only ever enter the page as text nodes.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

// Some sources have no names but readable ids, such as "checkpoint-charlie-berlin".
const nameOf = (place) => place.name || (/[a-z]{2}-[a-z]*[g-z]/.test(place.poi_id) && place.poi_id);

export const title = (place) => nameOf(place) || place.category || place.poi_id;

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

function distance(km) {
  return km < 0.995 ? `${Math.round(km * 100) * 10} m` : `${km.toFixed(1)} km`;
}

// A place's name and details, for a list or a popup.
export function card(place) {
  const details = [
    nameOf(place) ? place.category : place.category && "unnamed",
    place.distance_km != null && `${distance(place.distance_km)} away`,
    place.visits && count(place.visits, "visit"),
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
