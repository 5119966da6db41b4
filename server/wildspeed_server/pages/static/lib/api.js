// The server's JSON API, as described in docs/api.md.

class ApiError extends Error {
  name = "ApiError";

  /** `status` is 0 where the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

function noAnswer() {
  throw new ApiError("The server did not answer. Check that it is running, and try again.", 0);
}

/** A path with a query. Empty values are left out, and a list's are repeated. */
export function address(path, query = {}) {
  const given = Object.entries(query)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([, value]) => value != null && value !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

/** The response, or an `ApiError` that says why there is none. */
export async function fetchOrFail(url, options) {
  const response = await fetch(url, options).catch(noAnswer);
  if (response.status === 401 && location.pathname !== "/login") {
    location.assign(address("/login", { next: location.pathname + location.search }));
  }
  if (response.ok) return response;
  // A proxy's own error page is not JSON.
  const { error } = await response.json().catch(() => ({}));
  throw new ApiError(
    error ?? `The server failed, with status ${response.status}. Its log says why.`,
    response.status,
  );
}

const request = async (url, options) => (await fetchOrFail(url, options)).json().catch(noAnswer);

export const get = (path, query) => request(address(`/api/${path}`, query));

/** Send a file as it is. */
export const upload = (path, file) =>
  request(address(`/api/${path}`, { name: file.name }), {
    method: "POST",
    headers: { "Content-Type": "application/octet-stream" },
    body: file,
  });

export const post = (path, body = {}) =>
  request(`/api/${path}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const canEdit = document.body.dataset.role === "editor";

export const parameter = (name) => new URLSearchParams(location.search).get(name);

/** Change these parameters of the page's address, so that Back and Reload come to the same view. */
export function setParameters(changes) {
  const query = new URLSearchParams(location.search);
  const kept = Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));
  history.replaceState(history.state, "", address(location.pathname, { ...kept, ...changes }));
}
