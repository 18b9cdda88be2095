import { get, path, session } from "../api.js";
import { badge, h, heading, row, table } from "../dom.js";
import { noApps } from "../parts/calling.js";
import { askToDeploy } from "../parts/deploying.js";

const COLUMNS = ["App", "Serving", "SIP address", "Try it"];

export const versionBadge = ({ served, version, location }) =>
  !served ? badge("Removed", "warn") : version ? badge(`Version ${version}`, "info") : badge(/^https?:/.test(location) ? "From its URL" : "From disk");

export const tryLinks = (name) => [
  h("a.button", { href: path`#/phone?app=${name}`, "aria-label": `Call ${name}` }, "Call"),
  h("a.button", { href: path`#/chat?app=${name}`, "aria-label": `Chat with ${name}` }, "Chat"),
];

export async function apps({ refresh }) {
  const { apps } = await get("apps");
  const admin = session.role === "admin";
  const columns = admin ? COLUMNS : COLUMNS.slice(0, -1);
  const cells = (app) => [h("a.title", { href: path`#/apps/${app.name}` }, app.name), versionBadge(app), h("code", app.sip), h("div.actions", tryLinks(app.name))];
  const rows = apps.map((app) => row(columns, cells(app).slice(0, columns.length)));
  return [
    heading("Apps", "What this node serves. A deployed app reaches every node.", admin && h("button.primary", { onclick: () => askToDeploy("", refresh) }, "Deploy an app")),
    h("section.card", rows.length ? table(columns, h("tbody", rows)) : noApps()),
  ];
}
