// Talking to the server. The token lasts as long as the tab, and is never put in a URL.

export const session = {
  role: null,
  get token() {
    return sessionStorage.getItem("token") ?? "";
  },
  set token(value) {
    sessionStorage.setItem("token", value);
  },
};

/** A tag for paths: path`apps/${name}` escapes the name. */
export const path = (texts, ...values) => String.raw({ raw: texts }, ...values.map(encodeURIComponent));

const tokenBytes = () => [...new TextEncoder().encode(session.token)];

export async function request(route, { headers, ...options } = {}) {
  const authorization = session.token && { Authorization: `Bearer ${String.fromCharCode(...tokenBytes())}` };
  const response = await fetch(`api/${route}`, { ...options, headers: { ...authorization, ...headers } }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const { error = response.statusText, findings } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(sentence(error)), { status: response.status, findings });
}

export const get = async (route) => (await request(route)).json();

export const post = (route) => request(route, { method: "POST" });

export function socket(route, onEvent) {
  const url = new URL(`api/${route}`, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  const hex = tokenBytes().map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const opened = new WebSocket(url, hex ? ["vxml", `bearer.${hex}`] : ["vxml"]);
  opened.onmessage = ({ data }) => onEvent(JSON.parse(data));
  return opened;
}

/** Run `step` now and then, one at a time, until the signal aborts or it returns false. */
export async function repeat(seconds, signal, step) {
  do await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
  while (!signal?.aborted && (document.hidden || (await step()) !== false));
}

export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
