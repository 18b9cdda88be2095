// What the phone and the chat share. Each is built once, so that its call outlives a visit to another page.

import { get, session } from "../api.js";
import { empty, fill, h, heading, options } from "../dom.js";

export const noApps = () =>
  empty("No app is being served", "Start the server with ", h("code", "vxml serve apps"), ", or send one with ", h("code", "vxml deploy DIR"), ".");

/** `build(select)` gives the content, and disables the select while a call is under way. */
export function callingPage(title, about, build) {
  const select = h("select", { name: "app" });
  let content;
  return async ({ query }) => {
    const top = heading(title, about);
    if (session.role !== "admin") {
      return [top, h("section.card", empty("This needs the admin token", "A call runs an app, with all its effects. Your token is read-only."))];
    }
    if (!select.disabled) {
      const { apps } = await get("apps");
      if (!apps.length) return [top, h("section.card", noApps())];
      fill(select, options(apps.map(({ name }) => [name, name]), query.get("app") ?? select.value));
    }
    return [top, (content ??= build(select))];
  };
}

export function markBusy(page, busy) {
  document.querySelector(`nav a[href="#/${page}"]`).classList.toggle("busy", busy);
}
