// An app's flow graph, as the server draws it.

import { h } from "../dom.js";

const SMALLEST_LEGIBLE = 0.7;

export function flowGraph(text) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  const frame = h("div.graph.fitted", { tabindex: 0, role: "group", "aria-label": "Call flow" }, svg);
  const zoom = h("button.chip", { onclick: toggle, "aria-pressed": "false" }, "Actual size");

  function toggle() {
    zoom.ariaPressed = String(!frame.classList.toggle("fitted"));
    const start = svg.querySelector(".start").getBoundingClientRect();
    frame.scrollLeft += start.x + start.width / 2 - frame.getBoundingClientRect().x - frame.clientWidth / 2;
  }

  if (svg.getAttribute("width") * SMALLEST_LEGIBLE > document.body.clientWidth) requestAnimationFrame(toggle);
  return h("div.graph-holder", zoom, frame);
}
