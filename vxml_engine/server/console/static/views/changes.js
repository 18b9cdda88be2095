import { get, path } from "../api.js";
import { empty, h, heading, row, table } from "../dom.js";
import { when } from "../format.js";

const PAGE = 100;
const COLUMNS = ["When", "Change", "To", "Detail", "By"];
const ACTIONS = { deploy: "Deployed", activate: "Activated", rollback: "Rolled back", remove: "Removed", end_call: "Ended a call", place_call: "Placed a call" };

export async function changes({ query }) {
  const { changes } = await get(path`changes?limit=${PAGE}&before=${query.get("before") ?? ""}`);
  const rows = changes.map(({ at, action, subject, detail, actor }) => {
    const link = action.endsWith("_call") ? h("a", { href: path`#/history/${subject}` }, h("code", subject.slice(0, 8))) : h("a", { href: path`#/apps/${subject}` }, subject);
    return row(COLUMNS, [when(at), ACTIONS[action] ?? action, link, detail, actor]);
  });
  const more = rows.length === PAGE && h("div.more", h("a.button", { href: `#/changes?before=${changes.at(-1).id}` }, "Older changes"));
  return [
    heading("Changes", "What administrators have done, on any node."),
    h("section.card", rows.length ? [table(COLUMNS, h("tbody", rows)), more] : empty("No changes", "Deploys, rollbacks, and calls that were placed or ended are listed here.")),
  ];
}
