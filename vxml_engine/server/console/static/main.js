// The frame: which page the address names, who is signed in, and how the node is doing.

import { get, repeat, session } from "./api.js";
import { badge, fill, h, heading, notice } from "./dom.js";
import { app } from "./views/app.js";
import { apps } from "./views/apps.js";
import { call } from "./views/call.js";
import { changes } from "./views/changes.js";
import { chat } from "./views/chat.js";
import { history } from "./views/history.js";
import { live } from "./views/live.js";
import { phone } from "./views/phone.js";
import { signIn } from "./views/sign-in.js";

const PAGES = { phone, chat, apps, live, history, changes };
const DETAILS = { apps: app, history: call, live: call };
const main = document.querySelector("main");
const nav = document.querySelector("nav");
let leaving = new AbortController();

/** A page is a function of `{name, query, signal, refresh}` that gives its content. */
async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [route, search] = location.hash.slice(2).split("?");
  const [given, name] = route.split("/");
  const section = Object.hasOwn(PAGES, given) ? given : session.role === "admin" ? "phone" : "live";
  const page = session.role ? (name && DETAILS[section]) || PAGES[section] : signIn;
  let content;
  try {
    content = await page({ name: name && decodeURIComponent(name), query: new URLSearchParams(search), signal, refresh });
  } catch (error) {
    content = [heading("This page cannot be shown"), notice("bad", error.message, h("button", { onclick: refresh }, "Try again"))];
  }
  if (signal.aborted) return;
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  const first = !main.querySelector("h1");
  fill(main, content);
  nav.hidden = !session.role;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#/${section}` ? "page" : null;
  document.title = `${main.querySelector("h1").textContent} · vxml-engine`;
  const target = main.querySelector("[autofocus]") ?? document.getElementById(focused) ?? (first ? null : main);
  target?.focus({ preventScroll: true });
}

async function checkNode() {
  const before = session.role;
  const node = document.getElementById("node");
  let parts = [];
  try {
    const status = await get("status");
    session.role = status.role;
    parts = [
      status.status !== "ok" && badge(status.status, "warn"),
      status.role === "read" && badge("Read-only"),
      h("span.name", { title: `vxml-engine ${status.version}` }, status.node),
      session.token && h("button.quiet", { onclick: signOut }, "Sign out"),
    ];
  } catch (error) {
    if (error.status === 401) session.role = null;
    else {
      session.role ??= "read";
      parts = [badge(error.status ? "Unavailable" : "Offline", "bad")];
    }
  }
  if (h("div", parts).textContent !== node.textContent) fill(node, parts);
  return session.role !== before;
}

function signOut() {
  session.token = "";
  location.reload();
}

async function refresh() {
  await checkNode();
  await show();
}

document.getElementById("skip").onclick = () => main.focus();
addEventListener("hashchange", () => show().then(() => scrollTo(0, 0)));
await refresh();
repeat(5, null, async () => void ((await checkNode()) && show()));
