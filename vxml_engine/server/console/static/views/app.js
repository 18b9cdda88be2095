import { get, path, post, request, session } from "../api.js";
import { ask, badge, card, facts, fill, h, heading, notice, row, table } from "../dom.js";
import { when } from "../format.js";
import { askToDeploy, findingsList } from "../parts/deploying.js";
import { flowGraph } from "../parts/graph.js";
import { tryLinks, versionBadge } from "./apps.js";

const COLUMNS = ["Version", "Deployed", "By", "Source", "State"];

export async function app({ name, refresh }) {
  const base = path`apps/${name}`;
  const app = await get(base);
  const admin = session.role === "admin";

  const confirming = (label, title, consequence, act, tone) =>
    admin && h("button", { onclick: () => ask(title, h("p", consequence), label, () => act().then(refresh), tone) }, label);
  const switching = (version) => `New calls will run version ${version}, on every node. Live calls finish as they are.`;
  const activate = (version) =>
    confirming("Activate", `Activate version ${version}?`, switching(version), () => post(`${base}/versions/${version}/activate`));
  const rows = app.versions.map(({ version, created, actor, url, sha256 }) =>
    row(COLUMNS, [h("strong", version), when(created), actor, h("code", url ?? sha256.slice(0, 12)), version === app.version ? badge("Active", "good") : activate(version)]),
  );
  const rollBack = app.previous && confirming("Roll back", `Roll ${name} back?`, switching(app.previous), () => post(`${base}/rollback`));
  const remove = app.version && confirming("Remove", `Remove ${name}?`, "It will take no new calls. Its versions stay, and can be activated again.", () => request(base, { method: "DELETE" }), "danger");
  const remote = /^https?:/.test(app.location);
  const graph = async () => flowGraph(await (await request(`${base}/graph`)).text());
  const check = async () => {
    const { findings } = await get(`${base}/findings`);
    return findings.length ? findingsList(findings) : h("p.padded", "No faults were found.");
  };

  return [
    h("a.back", { href: "#/apps" }, "Apps"),
    heading(
      name,
      null,
      admin && app.served && tryLinks(name),
      h("a.button", { href: path`#/history?app=${name}` }, "Its calls"),
      admin && h("button.primary", { onclick: () => askToDeploy(name, refresh) }, "Deploy a version"),
    ),
    h("section.card", facts([["Serving", versionBadge(app)], ["SIP address", app.served && h("code", app.sip)], ["Start document", app.location && h("code", app.location)]])),
    admin && app.served && [later("Call flow", graph, remote), later("Check", check, remote)],
    rows.length > 0 && card("Versions", table(COLUMNS, h("tbody", rows)), rollBack, remove),
  ];
}

/** A web server's pages are fetched only when asked for, as fetching them may have effects. */
function later(title, load, remote) {
  const body = h("div", h("div.padded.spread", h("p.hint", "This fetches the app’s pages from its web server."), h("button", { onclick: show }, "Show")));

  async function show() {
    fill(body, h("p.padded.hint", "Working…"));
    fill(body, await load().catch((error) => h("div.padded", notice("bad", error.message))));
  }

  if (!remote) show();
  return card(title, body);
}
