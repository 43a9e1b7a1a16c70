// A trail is the query's `visited`, each stop written POI or POI@TIME.
const STOP = /^(.*?)(?:@(\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*))?$/s;
const TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)([\d:.+Z-]*)$/;
const HOUR_MS = 3_600_000;
const minute = (ms) => new Date(ms).toISOString().slice(0, 16);

export function stops(query) {
  return query.getAll("visited").map((text) => {
    const [, poi_id, at] = text.match(STOP);
    return { poi_id, at };
  });
}

// The query with one more stop. It was made at the query's time, which then moves on an hour.
export function withStop(query, { poi_id }) {
  const next = new URLSearchParams(query);
  const [, day, clock, zone] = query.get("at")?.match(TIME) ?? [];
  const ms = Date.parse(`${day}T${clock}Z`);
  if (Number.isFinite(ms)) {
    next.append("visited", `${poi_id}@${day}T${clock}${zone}`);
    next.set("at", minute(ms + HOUR_MS).replace("T", " ") + zone);
  } else next.append("visited", query.get("at") === "now" ? `${poi_id}@${minute(Date.now())}Z` : poi_id);
  if (!query.has("visited")) next.set("revisits", "true");
  return next;
}

export function withoutStop(query, index) {
  const next = new URLSearchParams(query);
  next.delete("visited");
  for (const stop of query.getAll("visited").filter((_, i) => i !== index)) next.append("visited", stop);
  return next;
}
