// Shows whatever the address asks for. Its query string holds the whole query, and its fragment the map's view.
import * as answers from "./answers.js";
import { get, post } from "./api.js";
import { $, count, isBare } from "./dom.js";
import { fill, form, offerChoices, offerDatasets, offerUsers, read } from "./form.js";
import * as map from "./map.js";
import { stops, withStop, withoutStop } from "./trail.js";

const POLL_MS = 5000;
const SEVERAL = ["category", "exclude_category", "tag", "visited"];
const SINGLE = ["user", "near", "radius_km", "at", "revisits", "n", "max_per_brand", "open_only", "all_places"];

let served = null; // the datasets and their versions, as text; null while the server cannot be asked
let shown = null; // the dataset whose outline is on the page, with its summary
let person = null; // whose places are on the page
let turn = 0; // so that a slow answer never replaces a newer one
let drawn = 0; // the last turn that reached the page

function current() {
  const query = new URLSearchParams(location.search);
  if (!query.has("dataset") && shown) query.set("dataset", shown.name);
  return query;
}

function tell(text, error = false) {
  Object.assign($("#status"), { textContent: text, className: error ? "error" : "" });
}

function clear() {
  answers.show({});
  map.drawAnswer({});
}

function fail(error) {
  clear();
  const locked = error.status === 401;
  if (locked || !error.status) served = null;
  $("#unlock").hidden = !locked;
  if (!locked) return tell(error.message, true);
  form.hidden = true;
  const refused = sessionStorage.getItem("token") !== null;
  tell(refused ? "That token was refused." : "This server needs its API token.", refused);
}

async function suggestUsers(prefix) {
  offerUsers(await get(`${shown.name}/users`, { prefix }).catch(() => []));
}

let backdropTurn = 0;
async function showBackdrop() {
  const mine = ++backdropTurn;
  const inView = (what) => (shown?.summary.has_positions ? get(`${shown.name}/${what}`, map.box()).catch(() => []) : []);
  const found = await Promise.all(["places", "towns"].map(inView));
  if (mine === backdropTurn) map.drawBackdrop(...found);
}

function settle() {
  if (drawn !== turn || !shown) return;
  if (shown.summary.has_positions) history.replaceState(null, "", `#${map.view()}`);
  showBackdrop();
}

// Brings the form up to date with what is published.
async function openDataset(query, isLatest) {
  const [datasets, tiles] = await Promise.all([get("datasets"), get("tiles")]);
  if (!isLatest()) return;
  map.useTiles(tiles);
  $("#unlock").hidden = true;
  form.hidden = !datasets.length;
  if (!query.has("dataset")) query.set("dataset", datasets[0]?.name);
  const changed = served !== JSON.stringify(datasets);
  served = JSON.stringify(datasets);
  offerDatasets(datasets, query);
  const dataset = datasets.find(({ name }) => name === query.get("dataset"));
  if (!dataset) {
    const none = "Nothing is published yet. Run `poi demo`, or `poi add` and `poi run`.";
    const message = datasets.length ? `No dataset named ${query.get("dataset")} is being served. Choose one.` : none;
    throw Object.assign(new Error(message), { status: 404 });
  }
  if (changed) shown = null;
  if (shown?.name === dataset.name) return;
  const summary = await get(`${dataset.name}/summary`);
  if (!isLatest()) return;
  shown = { ...dataset, summary };
  const size = `${count(summary.users, "user")}, ${count(summary.places, "place")}`;
  $("#about").textContent = `${dataset.name}: ${size}, version ${dataset.version}`;
  $("#chart").hidden = !summary.has_positions;
  offerChoices(dataset, summary, query);
  suggestUsers("");
}

async function ask({ name, model, models }, query) {
  const [user, near] = [query.get("user") || undefined, query.get("near")];
  const asked = Object.fromEntries([
    ...SINGLE.filter((key) => query.get(key) && (near || key !== "radius_km")).map((key) => [key, query.get(key)]),
    ...SEVERAL.filter((key) => query.has(key)).map((key) => [key, query.getAll(key)]),
  ]);
  const personal = user || asked.visited;
  // The live model goes unnamed, so that the server chooses it.
  const sides = [query.get("model") || undefined, ...(personal && query.get("compare") ? [query.get("compare")] : [])];
  const [history, path, topics, ...found] = await Promise.all([
    user ? get(`${name}/history`, { user }) : [],
    user ? get(`${name}/path`, { user }) : [],
    user && models.includes("tlpmf") ? get(`${name}/topics`, { user }).catch(() => []) : [],
    ...sides.map((side) => post(`${name}/recommendations`, { ...asked, model: side })),
  ]);
  const trail = stops(query);
  const bare = [...trail, ...[...found.flat(), ...history.slice(0, answers.HISTORY_LISTED)].filter(isBare)];
  const details = bare.length ? await post(`${name}/details`, { user, pois: bare.map(({ poi_id }) => poi_id) }) : [];
  const byId = new Map(details.map((place) => [place.poi_id, place]));
  for (const place of bare) Object.assign(place, byId.get(place.poi_id));
  const popular = `Popular${near ? " here" : ""}${asked.at ? " at this hour" : ""}`;
  const lists = found.map((places, i) => ({
    side: i ? "second" : "first",
    heading: personal ? `${trail.length ? "Where next: " : ""}${sides[i] ?? model}` : popular,
    places,
  }));
  return { here: near?.split(",").map(Number), radiusKm: Number(asked.radius_km), history, path, topics, trail, lists };
}

function remark(query, { lists: [first, second], trail }, elsewhere) {
  if (!first.places.length) return "No place qualifies. Widen the radius, drop a filter, or allow revisits.";
  if (query.has("compare") && !query.has("user") && !trail.length) {
    return "Choose a user to compare models. A visitor gets what is popular.";
  }
  if (query.has("radius_km") && !query.has("near")) return "The radius applies once you say where they are.";
  const both = second?.places.filter(({ poi_id }) => first.places.some((place) => place.poi_id === poi_id));
  const parts = [count(first.places.length, "place"), both && `${both.length} in both lists`];
  return `${[...parts, elsewhere && `${elsewhere} far from this city`].filter(Boolean).join(", ")}.`;
}

async function render() {
  const mine = ++turn;
  const isLatest = () => mine === turn;
  const [query, view] = [new URLSearchParams(location.search), location.hash.slice(1)];
  let answer = {};
  let stranger = true;
  map.closePopup();
  try {
    await openDataset(query, isLatest);
    if (!isLatest()) return;
    const who = JSON.stringify([shown.name, query.get("user")]);
    [stranger, person] = [who !== person, who];
    if (stranger) clear();
    answer = await ask(shown, query);
    if (!isLatest()) return;
    const addStop = (place) => go(withStop(current(), place));
    answers.show(answer, { addStop, removeStop: (index) => go(withoutStop(current(), index)) });
    map.drawAnswer(answer);
    tell(remark(query, answer, map.focus(answer, shown.summary.view).elsewhere));
  } catch (error) {
    if (!isLatest()) return;
    fail(error);
  }
  if (shown?.summary.has_positions) map.frame(view, map.focus(answer, shown.summary.view).points, stranger);
  drawn = mine;
  settle();
}

function show() {
  fill(current());
  render();
}

function go(query) {
  const address = `?${query}`.replaceAll("%2C", ",").replaceAll("%3A", ":").replaceAll("%40", "@");
  if (address !== location.search) history.pushState(null, "", address);
  show();
}

// The form's query. The trail stays, unless it is now someone else's.
function submit() {
  const [query, before] = [read(), current()];
  if (query.get("user") === before.get("user")) for (const stop of before.getAll("visited")) query.append("visited", stop);
  go(query);
}

// A new publication, a new token and a server that is back all show without a reload.
async function poll() {
  if (document.hidden || drawn !== turn || !$("#unlock").hidden) return;
  if ((await get("datasets").then(JSON.stringify, (error) => error.status ?? null)) !== served) render();
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  submit();
});
form.addEventListener("change", ({ target }) => {
  if (target.name === "dataset") go(new URLSearchParams({ dataset: target.value }));
  else submit();
});
form.elements.user.addEventListener("input", ({ target }) => shown && suggestUsers(target.value.trim()));
$("#unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", event.target.elements.token.value.trim());
  event.target.reset();
  render();
});
addEventListener("popstate", show);
map.onMove(settle);
map.onPick((near, place) => {
  if (form.hidden) return;
  if (!$("#adding").checked) {
    form.elements.near.value = near;
    submit();
  } else if (place) go(withStop(current(), place));
  else tell("No place is there. Click one of the dots.");
});
setInterval(poll, POLL_MS);
show();
