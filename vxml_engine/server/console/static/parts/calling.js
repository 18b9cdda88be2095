// What the phone and the chat share. Each is built once, so that its call outlives a visit to another page.

import { get, session } from "../api.js";
import { empty, fill, h, heading, options } from "../dom.js";

export const noApps = () =>
  empty("No app is being served", "Start the server with ", h("code", "vxml serve apps"), ", or send one with ", h("code", "vxml deploy DIR"), ".");

/** `build(select, directory)` gives the content, and disables the select while a call is under way.
 *  `directory` lists the apps, and fires `choose` when one is picked. No app is chosen for the person. */
export function callingPage(title, about, build) {
  const select = h("select", { name: "app", required: true });
  const directory = h("ul.directory", { "aria-label": "Apps" });
  let content;

  function choose(name) {
    select.value = name;
    directory.dispatchEvent(new Event("choose"));
  }

  const entry = ({ name, about }) => h("li", h("button", { onclick: () => choose(name) }, h("strong", name), about && h("span.hint", about)));

  return async ({ query }) => {
    const top = heading(title, about);
    if (session.role !== "admin") {
      return [top, h("section.card", empty("This needs the admin token", "A call runs an app, with all its effects. Your token is read-only."))];
    }
    if (!select.disabled) {
      const { apps } = await get("apps");
      if (!apps.length) return [top, h("section.card", noApps())];
      const names = apps.map(({ name }) => [name, name]);
      fill(select, options(apps.length > 1 ? [["", "Choose…"], ...names] : names, query.get("app") ?? select.value));
      fill(directory, apps.map(entry));
    }
    return [top, (content ??= build(select, directory))];
  };
}

export function markBusy(page, busy) {
  document.querySelector(`nav a[href="#/${page}"]`).classList.toggle("busy", busy);
}
