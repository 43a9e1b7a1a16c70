// The form, the address bar and the lists. The address holds the whole query.
import { card, count, element } from "./dom.js";
import * as map from "./map.js";

const HISTORY_LISTED = 200;
const $ = (selector) => document.querySelector(selector);
const form = $("#query");
const fields = form.elements;
const given = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value || value === 0));

let datasets = [];
let shown = null; // the dataset whose outline is on the page
let turn = 0; // so that a slow answer never replaces a newer one

async function get(path, values = {}) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${path}?${given(values)}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  }).catch(() => Promise.reject(new Error("The server does not answer. Is `poi serve` still running?")));
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

function tell(text, error = false) {
  Object.assign($("#status"), { textContent: text, className: error ? "error" : "" });
}

function offer(list, options) {
  list.replaceChildren(...options.map(([value, label]) => new Option(label ?? value, value)));
}

function entry(place, badge) {
  const onclick = () => map.point(place);
  return element("li", {}, element("button", { className: "entry", type: "button", onclick }, badge, card(place)));
}

function showLists(lists) {
  const sets = lists.map(({ places }) => new Set(places.map((place) => place.poi_id)));
  const both = sets.length === 2 ? [...sets[0]].filter((id) => sets[1].has(id)).length : null;
  $("#lists").replaceChildren(
    ...lists.map(({ side, heading, places }) =>
      element(
        "section",
        { className: side },
        element("h2", {}, heading),
        element("ol", {}, ...places.map((place) => entry(place, element("span", { className: "pin" }, `${place.rank}`)))),
      ),
    ),
  );
  if (!lists[0]?.places.length) tell("No place qualifies. Widen the radius, drop the category, or allow revisits.");
  else tell(count(lists[0].places.length, "place") + (both === null ? "." : `, ${both} in both lists.`));
}

function showPerson(history, topics) {
  $("#history").hidden = !history.length;
  $("#history summary").textContent = `Their history: ${count(history.length, "place")}`;
  $("#history ul").replaceChildren(...history.slice(0, HISTORY_LISTED).map((place) => entry(place)));
  $("#topics").hidden = !topics.length;
  $("#topics ul").replaceChildren(
    ...topics.map(({ weight, terms }) => {
      const words = terms.slice(0, 6).join(", ");
      const share = element("small", {}, `${Math.round(100 * weight)}%`);
      return element("li", {}, element("meter", { value: weight, ariaLabel: words }), share, words);
    }),
  );
}

function showDataset({ name, model, version, models }, summary) {
  const size = `${count(summary.users, "user")}, ${count(summary.places, "place")}`;
  $("#about").textContent = `${name}: ${size}, version ${version}`;
  const others = models.map((other) => [other]);
  offer(fields.model, [["", `${model} (live)`], ...others]);
  offer(fields.compare, [["", "nothing"], ...others]);
  offer($("#categories"), summary.categories.map((category) => [category]));
  fields.at.disabled = !summary.has_times;
  fields.near.disabled = fields.radius_km.disabled = !summary.has_positions;
  $("#no-map").hidden = summary.has_positions;
  shown = name;
  if (summary.view) map.frame([summary.view.slice(0, 2), summary.view.slice(2)], true);
  suggestUsers("");
}

async function suggestUsers(prefix) {
  const users = await get(`${shown}/users`, { prefix }).catch(() => []);
  offer($("#users"), users.map(({ user_id, places }) => [user_id, count(places, "place")]));
}

let backdropTurn = 0;
async function showBackdrop() {
  const mine = ++backdropTurn;
  const places = shown ? await get(`${shown}/places`, map.box()).catch(() => []) : [];
  if (mine === backdropTurn) map.drawBackdrop(places);
}

function fill(query) {
  for (const field of fields) {
    const value = query[field.name] ?? "";
    if (field.type === "checkbox") field.checked = value === "true";
    else if (field.name) field.value = field.name === "at" ? value.replace(" ", "T") : value;
  }
}

// Shows whatever the address asks for.
async function render(reframe) {
  const mine = ++turn;
  const query = { dataset: datasets[0].name, ...Object.fromEntries(new URLSearchParams(location.search)) };
  const { user, near, at, category, revisits, n } = query;
  try {
    const dataset = datasets.find(({ name }) => name === query.dataset);
    if (!dataset) throw new Error(`No dataset named ${query.dataset} is being served. Choose one.`);
    if (shown !== dataset.name) {
      const summary = await get(`${dataset.name}/summary`);
      if (mine !== turn) return;
      showDataset(dataset, summary);
    }
    fill(query);
    const [lat, lon] = near ? near.split(",").map((part) => part.trim()) : [];
    const asked = { user, lat, lon, at, category, revisits, n, radius_km: near && query.radius_km };
    const models = [query.model || dataset.model, ...(user && query.compare ? [query.compare] : [])];
    const [history, topics, ...answers] = await Promise.all([
      user ? get(`${shown}/history`, { user }) : [],
      user && dataset.models.includes("tlpmf") ? get(`${shown}/topics`, { user }).catch(() => []) : [],
      ...models.map((model) => get(`${shown}/recommendations`, { ...asked, model })),
    ]);
    if (mine !== turn) return;
    const lists = answers.map((places, i) => ({
      side: i ? "second" : "first",
      heading: user ? models[i] : `Popular${near ? " here" : ""}${at ? " at this hour" : ""}`,
      places,
    }));
    const here = near ? [Number(lat), Number(lon)] : null;
    showLists(lists);
    showPerson(history, topics);
    if (query.compare && !user) tell("Choose a user to compare models. A visitor gets what is popular.");
    else if (query.radius_km && !near) tell("The radius applies once you click the map to say where they are.");
    map.drawAnswer({ here, radiusKm: Number(asked.radius_km), history, lists });
    const spots = answers.flat().filter((place) => place.lat != null).map((place) => [place.lat, place.lon]);
    map.frame(here ? [here, ...spots] : spots, reframe);
    showBackdrop();
  } catch (error) {
    if (mine !== turn) return;
    $("#lists").replaceChildren();
    showPerson([], []);
    map.drawAnswer({ history: [], lists: [] });
    tell(error.message, true);
  }
}

function go(values) {
  const address = `?${given(values)}`.replaceAll("%2C", ",").replaceAll("%3A", ":");
  if (address !== location.search) history.pushState(null, "", address);
  render(false);
}

function submit() {
  go(Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()])));
}

async function start() {
  try {
    datasets = await get("datasets");
    map.useTiles(await get("tiles"));
  } catch (error) {
    $("#unlock").hidden = error.status !== 401;
    if (error.status !== 401) return tell(error.message, true);
    const refused = sessionStorage.getItem("token") !== null;
    return tell(refused ? "That token was refused." : "This server needs its API token.", refused);
  }
  $("#unlock").hidden = true;
  if (!datasets.length) return tell("Nothing is published yet. Run `poi demo`, or `poi add` and `poi run`, then reload.");
  offer(fields.dataset, datasets.map(({ name }) => [name]));
  form.hidden = false;
  addEventListener("popstate", () => render(false));
  map.onMove(showBackdrop);
  map.onPick((near) => {
    fields.near.value = near;
    submit();
  });
  render(true);
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("change", ({ target }) => (target === fields.dataset ? go({ dataset: target.value }) : submit()));
fields.user.addEventListener("input", () => suggestUsers(fields.user.value.trim()));
$("#unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value.trim());
  start();
});
start();
