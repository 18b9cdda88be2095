// What the lists of live and finished calls share.

import { path, post, session } from "../api.js";
import { ask, h } from "../dom.js";
import { line, when } from "../format.js";

export const COLUMNS = ["Started", "App", "From", "To", "Line", "Length"];

export const appName = ({ app, version }) => [app, version && h("span.hint", ` v${version}`)];

export const cells = (section, call, length) => [
  h("a.title", { href: path`#/${section}/${call.id}` }, when(call.started)),
  appName(call),
  call.caller,
  call.callee,
  line(call),
  length,
];

export function endButton(call) {
  const question = h("p", `${call.caller || "The caller"} will be cut off from ${call.app} at once.`);
  const onclick = () => ask("End this call?", question, "End call", () => post(path`calls/${call.id}/end`), "danger");
  return session.role === "admin" && h("button", { onclick }, "End");
}
