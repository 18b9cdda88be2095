// The dialog that deploys an app, and what a check found.

import { path, request } from "../api.js";
import { ask, badge, field, h } from "../dom.js";

export const findingsList = (findings) =>
  h(
    "ul.findings",
    findings.map(({ severity, file, line, message }) =>
      h("li", badge(severity, severity === "error" ? "bad" : "warn"), h("div", message, h("code", line ? `${file}:${line}` : file))),
    ),
  );

export function askToDeploy(name, refresh) {
  const naming = h("input", { name: "name", required: true, value: name, readonly: Boolean(name), autocomplete: "off" });
  const suggest = ({ target }) => (naming.value ||= target.files[0]?.name.replace(/\.(zip|tgz|tar(\.gz)?)$/i, "") ?? "");
  const body = [
    h("p", "The app is checked first. Live calls finish on the version that they began with."),
    field("An archive of its folder (zip or tar)", h("input", { name: "archive", type: "file", accept: ".zip,.tar,.gz,.tgz", onchange: suggest })),
    field("Or the URL of its start document", h("input", { name: "url", type: "url", placeholder: "https://" })),
    field("Name", naming),
  ];
  ask(name ? `Deploy a new version of ${name}` : "Deploy an app", body, "Deploy", async ({ name, archive, url }) => {
    if (Boolean(archive.name) === Boolean(url)) throw new Error("Give either an archive or a URL.");
    const headers = { "Content-Type": url ? "application/json" : "application/octet-stream" };
    try {
      await request(path`apps/${name}/versions`, { method: "POST", headers, body: url ? JSON.stringify({ url }) : archive });
    } catch (error) {
      throw Object.assign(error, { details: error.findings && findingsList(error.findings) });
    }
    if (location.hash === path`#/apps/${name}`) refresh();
    else location.hash = path`#/apps/${name}`;
  });
}
