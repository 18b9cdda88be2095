import { session } from "../api.js";
import { field, h, notice } from "../dom.js";

export function signIn({ refresh }) {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const refused = Boolean(session.token);
  session.token = "";

  function submit(event) {
    event.preventDefault();
    session.token = input.value.trim();
    refresh();
  }

  return h(
    "form.card.sign-in",
    { onsubmit: submit },
    h("h1", "Sign in"),
    h("p", "Enter this server’s admin token, or its read-only one. It is kept until you close the tab."),
    !isSecureContext && notice("warn", "This page is not on HTTPS, so the token crosses the network unencrypted."),
    refused && notice("bad", "That token is wrong."),
    field("Token", input),
    h("button.primary", "Sign in"),
  );
}
