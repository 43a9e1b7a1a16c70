// The panel beside the map: the trail, the lists, and the person's topics and history.
import { $, card, count, element, stopLabel, title } from "./dom.js";
import * as map from "./map.js";

export const HISTORY_LISTED = 200;

function entry(place, badge, sign, ariaLabel, onclick) {
  const point = () => map.point(place);
  const shown = place.lat == null ? ["div", {}] : ["button", { type: "button", onclick: point }];
  return element(
    "li",
    {},
    element(shown[0], { className: "entry", ...shown[1] }, badge, card(place)),
    element("button", { className: "step", type: "button", title: ariaLabel, ariaLabel, onclick }, sign),
  );
}

const pin = (text) => element("span", { className: "pin" }, `${text}`);

export function show({ lists = [], trail = [], history = [], topics = [] }, { addStop, removeStop } = {}) {
  const offered = (place, badge) => entry(place, badge, "+", `Add ${title(place)} to the trail`, () => addStop(place));
  $("#trail").hidden = !trail.length;
  $("#trail ol").replaceChildren(
    ...trail.map((stop, i) => entry(stop, pin(stopLabel(i)), "×", `Remove ${title(stop)}`, () => removeStop(i))),
  );
  $("#lists").replaceChildren(
    ...lists.map(({ side, heading, places }) =>
      element(
        "section",
        { className: side },
        element("h2", {}, heading),
        element("ol", {}, ...places.map((place) => offered(place, pin(place.rank)))),
      ),
    ),
  );
  $("#history").hidden = !history.length;
  $("#history summary").textContent = `Their history: ${count(history.length, "place")}`;
  $("#history ul").replaceChildren(...history.slice(0, HISTORY_LISTED).map((place) => offered(place)));
  $("#topics").hidden = !topics.length;
  $("#topics ul").replaceChildren(
    ...topics.map(({ weight, terms }) => {
      const words = terms.slice(0, 6).join(", ");
      const share = element("small", {}, `${Math.round(100 * weight)}%`);
      return element("li", {}, element("meter", { value: weight, ariaLabel: words }), share, words);
    }),
  );
  $("#answers").scrollTop = 0;
  if ($("#answers").getBoundingClientRect().top < 0) $("#answers").scrollIntoView(); // on a phone, the page scrolls
}
