// A call's stored events. What a caller said is masked in them, unless its field is marked safe.

import { badge, h } from "../dom.js";
import { asText, clock, count, fileName, percent, reasonBadge, whyEnded } from "../format.js";

const MASK = "***";
const RESULTS = { match: ["Understood", "good"], nomatch: ["Not understood", "warn"], noinput: ["Silence", "warn"] };
const DIALOGS = ["form", "menu"];

const place = (where) => where && h("code.place", { title: where }, fileName(where));
const masked = () => h("span.masked", { title: "Masked, as it may be a caller’s secret" }, "masked");
const shown = (value = "") => asText(value).split(MASK).flatMap((part, index) => (index ? [masked(), part] : [part]));
const detail = (...children) => h("span.hint", children);

// For each kind of event: its class, its label, and what to say of it.
const KINDS = {
  entered: ({ tag, name, where }) => [DIALOGS.includes(tag) ? "dialog" : "step", tag, name && h("strong", name), place(where)],
  prompted: ({ text, audio = [] }) => ["app", "Prompt", h("span", shown(text)), [audio].flat().map((url) => detail("♪ ", shown(fileName(url))))],
  heard: ({ result, mode, utterance, interpretation, confidence, item }) => [
    result === "match" ? "caller" : "caller.warn",
    { dtmf: "Keys", voice: "Speech" }[mode] ?? "Caller",
    badge(...(RESULTS[result] ?? [result])),
    h("span", shown(utterance)),
    interpretation != null && asText(interpretation) !== utterance && h("span", "→ ", shown(interpretation)),
    mode === "voice" && confidence != null && detail(h("meter", { value: confidence, low: 0.5, optimum: 1, "aria-label": "Confidence" }), ` ${percent(confidence)}`),
    item && detail("in ", h("code", item)),
  ],
  repaired: ({ move, why, item }) => ["event", "Repair", h("strong", move), h("span", why), item && detail("in ", h("code", item))],
  fetched: ({ method, url = "", seconds, cached, error }) => [
    error ? "bad" : "fetch",
    "Fetch",
    h("code", { title: url }, `${method} ${url.startsWith("file:") ? fileName(url) : url}`),
    detail(cached ? "from the cache" : `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`),
    error && badge(error, "bad"),
  ],
  thrown: ({ name, message, caught, where }) => [
    name.startsWith("error") ? "bad" : "event",
    "Event",
    h("code", name),
    message && message !== MASK && h("span", shown(message)),
    detail(caught ? "caught by the app" : "left to the platform"),
    place(where),
  ],
  logged: ({ text, label }) => ["event", "Log", label && h("code", label), h("span", shown(text))],
  audio_failed: ({ where }) => ["warn", "Audio", "A file could not be played, so its fallback was used.", place(where)],
  transfer_started: ({ type, dest }) => ["event", "Transfer", h("span", `${type}, to `, shown(dest))],
  transfer_ended: ({ outcome, duration }) => ["event", "Transfer", outcome.replaceAll("_", " "), duration > 0 && detail(`after ${clock(duration)}`)],
  omitted: (event) => ["event", "…", `${count(event.count, "event")} left out`],
  ended: ({ reason, message, value }) => [
    reason === "error" ? "bad" : "end",
    "End",
    reasonBadge(reason),
    h("span", shown(message || whyEnded(reason))),
    value != null && detail("It returned ", shown(value)),
  ],
};

const unknown = ({ at, event, ...rest }) => ["event", event.replaceAll("_", " "), h("span", shown(rest))];

export function timeline({ events, reason, duration }) {
  // The platform may know better than the app why the call ended.
  const ending = reason && { at: duration, ...events.findLast(({ event }) => event === "ended"), event: "ended", reason };
  const all = ending ? [...events.filter(({ event }) => event !== "ended"), ending] : events;
  return h(
    "ol.timeline",
    all.map((event) => {
      const [tone, label, ...content] = (KINDS[event.event] ?? unknown)(event);
      const tenths = Math.floor((event.at % 1) * 10);
      return h(`li.${tone}`, h("span.at", `${clock(event.at)}.${tenths}`), h("span.kind", label), h("div", content));
    }),
  );
}
