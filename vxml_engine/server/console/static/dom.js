// Building elements. A string always becomes text, never markup.

/** `h("a.button", {href, onclick}, ...children)`. The attributes are optional, and false ones are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

export const heading = (title, about, ...actions) =>
  h("header.heading", h("div", h("h1", title), about && h("p", about)), h("div.actions", actions));

export const card = (title, body, ...actions) =>
  h("section.card", h("header", h("h2", title), h("div.actions", actions)), body);

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

export const notice = (tone, ...children) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, children);

export const empty = (title, ...children) => h("div.empty", h("strong", title), h("p", children));

export const field = (label, control) => h("label.field", h("span", label), control);

export const options = (pairs, chosen) =>
  pairs.map(([value, label]) => h("option", { value, selected: value === chosen }, label));

export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value).map(([name, value]) => h("div", h("dt", name), h("dd", value))));

/** On a narrow screen each row becomes a card, whose cells take their labels from `columns`. */
export const table = (columns, body) =>
  h("table", h("thead", h("tr", columns.map((name) => h("th", { scope: "col" }, name)))), body);

export const row = (columns, cells) =>
  h("tr", cells.map((cell, index) => h("td", { "data-label": columns[index] }, h("div", cell))));

/** A modal question. `act` runs on yes; if it throws, the dialog stays and says why. */
export function ask(title, body, verb, act, tone = "primary") {
  const problem = h("div");
  const yes = h(`button.${tone}`, verb);
  const no = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", { onsubmit: submit }, h("h2", title), body, problem, h("div.actions", no, yes));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function submit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    try {
      await act(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, notice("bad", error.message), error.details);
    }
    form.ariaBusy = null;
  }

  document.body.append(dialog);
  dialog.showModal();
}
