import { get, path, repeat } from "../api.js";
import { card, empty, facts, fill, h, heading } from "../dom.js";
import { clock, line, reasonBadge, when, whyEnded } from "../format.js";
import { appName, endButton } from "../parts/calls.js";
import { timeline } from "../parts/timeline.js";

export async function call({ name, signal }) {
  const load = () => get(path`calls/${name}`);
  // A call that has just ended may take a moment to be stored.
  const first = await load().catch(() => new Promise((resolve) => setTimeout(resolve, 1000)).then(load));
  const summary = h("section.card");
  const events = h("div");
  const end = h("span", endButton(first));
  const everyStep = h("input", { type: "checkbox", onchange: () => events.classList.toggle("every-step") });
  let drawn;

  function draw(call) {
    const ending = call.reason && h("p.ending", whyEnded(call.reason), call.error && [" ", h("code", call.error)]);
    const pairs = [
      ["State", reasonBadge(call.reason)],
      ["App", appName(call)],
      ["Started", when(call.started)],
      ["Length", clock(call.duration)],
      ["From", call.caller],
      ["To", call.callee],
      ["Line", line(call)],
      ["Node", call.node],
    ];
    fill(summary, facts(pairs), ending);
    end.hidden = Boolean(call.reason);
    if (drawn !== (drawn = JSON.stringify([call.events, call.reason]))) {
      fill(events, call.events ? timeline(call) : empty("Its timeline comes when it ends", `Until then, only the console of ${call.node} has it.`));
    }
    return call.events === null || !call.reason;
  }

  if (draw(first)) repeat(1, signal, () => load().then(draw, () => true));
  const [section, title] = location.hash.startsWith("#/live") ? ["live", "Live calls"] : ["history", "History"];
  return [
    h("a.back", { href: `#/${section}` }, title),
    heading(`Call ${first.direction === "outbound" ? "from" : "to"} ${first.app}`, h("code", first.id), end),
    summary,
    card("Timeline", events, h("label.check", everyStep, "Show every step")),
  ];
}
