// The form, which shows the query in the address and gives the next one.
import { $, count, element } from "./dom.js";

export const form = $("#query");
const field = (name) => form.querySelector(`[name="${name}"]:not(.chip *)`);
const several = [...form.querySelectorAll(".several")];

// What the user has set, and nothing else.
export function read() {
  const pairs = [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);
  return new URLSearchParams([...new Map(pairs.map((pair) => [`${pair}`, pair])).values()]);
}

function chip(name, value, label) {
  const onclick = () => {
    node.remove();
    field(name).focus();
    form.requestSubmit();
  };
  const remove = element("button", { type: "button", ariaLabel: `Remove ${value}`, onclick }, "×");
  const node = element("li", { className: "chip" }, label, remove, element("input", { type: "hidden", name, value }));
  return node;
}

export function fill(query) {
  for (const input of form.querySelectorAll("[name]")) {
    if (input.type === "checkbox") input.checked = query.get(input.name) === input.value;
    else input.value = several.includes(input) ? "" : (query.get(input.name) ?? "");
  }
  $("#chips").replaceChildren(
    ...several.flatMap(({ name, dataset }) => query.getAll(name).map((one) => chip(name, one, dataset.prefix + one))),
  );
  if ([...form.querySelectorAll("#more [name]")].some(({ name }) => query.has(name))) $("#more").open = true;
}

function offer(list, options) {
  list.replaceChildren(...options.map(([value, label]) => new Option(label ?? value, value)));
}

export function offerDatasets(datasets, query) {
  offer(field("dataset"), datasets.map(({ name }) => [name]));
  field("dataset").value = query.get("dataset");
}

export function offerChoices({ model, models }, summary, query) {
  for (const [name, first] of [["model", `${model} (live)`], ["compare", "nothing"]]) {
    offer(field(name), [["", first], ...models.map((other) => [other])]);
    field(name).value = query.get(name) ?? "";
  }
  offer($("#categories"), summary.categories.map((category) => [category]));
  offer($("#tags"), summary.tags.map((tag) => [tag]));
  const has = { times: summary.has_times, positions: summary.has_positions, categories: summary.categories.length };
  for (const part of form.querySelectorAll("[data-needs]")) {
    part.hidden = part.querySelector("input").disabled = !has[part.dataset.needs];
  }
}

export function offerUsers(users) {
  offer($("#users"), users.map(({ user_id, places }) => [user_id, count(places, "place")]));
}

// The time is typed as text: the browser's own field changes at each key, and holds neither a zone nor "now".
// That field lends only its calendar.
const calendar = $("#calendar input");
$("#calendar button").addEventListener("click", () => {
  calendar.value = field("at").value.replace(" ", "T").slice(0, 16);
  calendar.showPicker();
});
calendar.addEventListener("change", () => (field("at").value = calendar.value.replace("T", " ")));
