import { card, field, fill, h, notice } from "../dom.js";
import { clock } from "../format.js";
import { BrowserCall, insecure } from "../parts/browser-call.js";
import { callingPage, markBusy } from "../parts/calling.js";
import { Transcript } from "../parts/transcript.js";

const KEYS = ["1", "2ABC", "3DEF", "4GHI", "5JKL", "6MNO", "7PQRS", "8TUV", "9WXYZ", "*", "0", "#"];
const NAMES = { "*": "star", "#": "hash" };

export const phone = callingPage("Phone", "Call an app from this browser, with your voice and the keypad.", (select, directory) => {
  const transcript = new Transcript([h("p", h("strong", "Pick an app to call it. "), "Your words are shown here, and masked everywhere else."), directory]);
  const warning = h("div");
  const state = h("span", { role: "status" }, "Ready");
  const timer = h("span.timer");
  const pressed = h("div.pressed", { "aria-hidden": "true" });
  const dial = h("button.dial", { onclick: () => (call ? hangUp() : start()) });
  const mute = h("button", { onclick: toggleMute }, "Mute");
  const keys = new Map(KEYS.map((face) => [face[0], keyButton(face)]));
  let call, ticking, explained;

  function keyButton(face) {
    const key = face[0];
    return h("button.key", { "aria-label": NAMES[key], "data-letters": face.slice(1), onclick: () => press(key) }, key);
  }

  function press(key) {
    if (!call?.press(key)) return;
    pressed.textContent = (pressed.textContent + key).slice(-14);
    keys.get(key).animate({ scale: [0.92, 1] }, 150);
  }

  function toggleMute() {
    call.muted = mute.ariaPressed !== "true";
    mute.ariaPressed = String(mute.ariaPressed !== "true");
  }

  function warn(why) {
    fill(warning, why && notice("warn", h("span", h("strong", why), " You can still listen and use the keypad.")));
  }

  function setState(text, connected = false) {
    state.textContent = text;
    dial.textContent = call ? "Hang up" : "Call";
    dial.className = `dial ${call ? "danger" : "go"}`;
    select.disabled = Boolean(call);
    mute.disabled = !(connected && call.canSpeak);
    mute.ariaPressed = "false";
    for (const button of keys.values()) button.disabled = !connected;
    markBusy("phone", Boolean(call));
  }

  function start() {
    if (!select.reportValidity()) return;
    const current = (call = new BrowserCall({ event: show, noMicrophone: warn, connected, closed }));
    transcript.clear();
    warn(insecure);
    timer.textContent = pressed.textContent = explained = "";
    setState("Calling…");
    current.dial(select.value).catch((error) => {
      if (call !== current) return;
      show({ event: "error", message: error.message.replace(/\.$/, "") });
      current.hangUp();
    });
  }

  function show(event) {
    explained ||= ["end", "error"].includes(event.event);
    if (event.event === "heard") pressed.textContent = "";
    transcript.show(event);
  }

  function connected() {
    const since = performance.now();
    const tick = () => (timer.textContent = clock((performance.now() - since) / 1000));
    ticking = setInterval(tick, 250);
    tick();
    setState("Connected", true);
  }

  function hangUp() {
    show({ event: "end", reason: "hangup" });
    call.hangUp();
  }

  function closed() {
    if (!explained) transcript.ended("The connection to the server was lost.", "bad");
    clearInterval(ticking);
    call = null;
    pressed.textContent = "";
    setState("Call ended");
  }

  const handset = h(
    "section.card.handset",
    { "aria-label": "Handset" },
    field("App", select),
    h("div.display", h("div.state", state, timer), pressed),
    h("div.controls", dial, mute),
    h("div.keypad", { role: "group", "aria-label": "Keypad" }, [...keys.values()]),
    h("p.hint", "Your keyboard’s 0–9, * and # work too."),
  );
  addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey }) => {
    if (handset.isConnected && keys.has(key) && !repeat && !ctrlKey && !metaKey) press(key);
  });
  directory.addEventListener("choose", () => {
    start();
    dial.focus({ preventScroll: true });
    scrollTo(0, 0);
  });
  warn(insecure);
  setState("Ready");
  return [warning, h("div.phone", handset, card("Transcript", transcript.element))];
});
