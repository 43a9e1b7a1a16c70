// Requests to the server, with the token if there is one.
async function request(address, body) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(`v1/${address}`, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => Promise.reject(new Error("The server does not answer. Is `poi serve` still running?")));
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(detail), { status: response.status });
}

export const get = (path, values = {}) => request(`${path}?${new URLSearchParams(values)}`);

export const post = request;
