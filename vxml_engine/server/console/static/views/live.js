import { get, repeat } from "../api.js";
import { empty, fill, h, heading, notice, row, table } from "../dom.js";
import { clock, count } from "../format.js";
import { COLUMNS, cells, endButton } from "../parts/calls.js";

const LIVE_COLUMNS = [...COLUMNS, "Node"];

export async function live({ signal }) {
  const about = h("span");
  const problem = h("div");
  const body = h("tbody");
  const list = table(LIVE_COLUMNS, body);
  const none = empty("No call is under way", "Calls to any node appear here as they begin.");
  // A row stays for as long as its call does, so that the focus stays too.
  const shown = new Map();

  function add(call) {
    const length = h("span");
    const element = row(LIVE_COLUMNS, [...cells("live", call, length), h("div.spread", call.node, endButton(call))]);
    shown.set(call.id, { element, length });
    body.prepend(element);
  }

  function warn(text) {
    if (problem.textContent !== text) fill(problem, text && notice("warn", text));
  }

  async function update() {
    const { calls, total, complete } = await get("calls/live");
    const ids = new Set(calls.map(({ id }) => id));
    for (const [id, { element }] of shown) if (!ids.has(id) && shown.delete(id)) element.remove();
    for (const call of calls.reverse()) {
      if (!shown.has(call.id)) add(call);
      shown.get(call.id).length.textContent = clock(call.duration);
    }
    about.textContent = `${count(total, "call")} under way${total > calls.length ? `; these are the newest ${calls.length}` : ""}.`;
    none.hidden = !(list.hidden = !calls.length);
    warn(complete ? "" : "The database is out of reach, so only this node’s calls are listed.");
  }

  await update();
  repeat(1, signal, () => update().catch((error) => warn(error.message)));
  return [heading("Live calls", about), problem, h("section.card", list, none)];
}
