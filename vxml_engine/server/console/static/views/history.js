import { get, request } from "../api.js";
import { empty, field, fill, h, heading, notice, options, row, table } from "../dom.js";
import { clock, reasonBadge, reasons } from "../format.js";
import { COLUMNS, cells } from "../parts/calls.js";

const HISTORY_COLUMNS = [...COLUMNS, "Turns", "Ending"];
const PERIODS = [["1h", "The last hour"], ["24h", "The last day"], ["7d", "The last week"], ["30d", "The last 30 days"]];

export async function history({ query, refresh }) {
  const [{ apps }, first] = await Promise.all([get("apps"), get(`calls?${query}`)]);
  const problem = h("div");
  const reporting = (work) => () => work().then(() => fill(problem), (error) => fill(problem, notice("bad", error.message)));
  const body = h("tbody");
  const more = h("div.more", h("button", { onclick: reporting(older) }, "Show older calls"));
  let next;

  function add(page) {
    const rows = page.calls.map((call) => row(HISTORY_COLUMNS, [...cells("history", call, clock(call.duration)), call.turns, reasonBadge(call.reason)]));
    body.append(...rows);
    more.hidden = !(next = page.next);
    return rows;
  }

  async function older() {
    const cursor = next;
    const page = await get(`calls?${query}&${new URLSearchParams({ cursor })}`);
    if (cursor === next) add(page)[0]?.querySelector("a").focus();
  }

  async function download(format) {
    const href = URL.createObjectURL(await (await request(`calls/export?${query}&format=${format}`)).blob());
    h("a", { href, download: `calls.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  add(first);
  const none = query.size ? empty("No call matches", h("a", { href: "#/history" }, "Clear the filters")) : empty("No calls yet", "Every finished call is listed here, with its timeline.");
  const exports = ["csv", "json"].map((format) => h("button", { onclick: reporting(() => download(format)) }, `Export ${format.toUpperCase()}`));
  return [
    heading("History", "Finished calls of every node, newest first.", h("button", { id: "refresh", onclick: refresh }, "Refresh"), exports),
    filters(query, apps),
    problem,
    h("section.card", first.calls.length ? [table(HISTORY_COLUMNS, body), more] : none),
  ];
}

function filters(query, apps) {
  function apply(event) {
    event.preventDefault();
    location.hash = `#/history?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  }

  function select(name, any, pairs) {
    const chosen = query.get(name);
    const unlisted = chosen && !pairs.some(([value]) => value === chosen) ? [[chosen, chosen]] : [];
    return h("select", { name, id: name }, options([["", any], ...pairs, ...unlisted], chosen));
  }

  const form = h(
    "form.filters",
    { role: "search", onchange: apply, onsubmit: apply },
    field("App", select("app", "Any", apps.map(({ name }) => [name, name]))),
    field("Ending", select("reason", "Any", reasons)),
    field("When", select("since", "Any time", PERIODS)),
    field("From", h("input", { name: "caller", id: "caller", type: "search", placeholder: "A number", value: query.get("caller") })),
  );
  return form;
}
