import { path, socket } from "../api.js";
import { field, fill, h } from "../dom.js";
import { callingPage, markBusy } from "../parts/calling.js";
import { Transcript } from "../parts/transcript.js";

// What the dialog waits for: a hint, and the lines that are a click away.
const WAITS = {
  input: ["Words, or keys", { "Stay silent": "/silence" }],
  record: ["The app is recording: type anything to leave a message", { "Speak for 5 s": "/record 5", "Stay silent": "/silence" }],
  transfer: ["The other party is ringing", { Answer: "/transfer answer 30", Busy: "/transfer busy", "No answer": "/transfer noanswer" }],
};

export const chat = callingPage("Chat", "Try an app in text: the same dialog as on the phone, with no audio and nobody dialled.", (select, directory) => {
  const placeholder = [h("p", h("strong", "Pick an app to start. "), "The commands of ", h("code", "vxml sim"), " work here, such as ", h("code", "/say 0.4 boston"), "."), directory];
  const transcript = new Transcript(placeholder, { typed: true });
  const toggle = h("button", { onclick: () => (line ? hangUp() : start()) });
  const input = h("input", { "aria-label": "What you say", autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const send = h("button.primary", "Send");
  const shortcuts = h("div.shortcuts");
  let line, explained;

  function start() {
    if (!select.reportValidity()) return;
    transcript.clear();
    explained = false;
    line = socket(path`apps/${select.value}/chat`, show);
    line.onclose = closed;
    update();
    input.focus();
  }

  function show(event) {
    explained = ["end", "error"].includes(event.event);
    if (event.event === "listen") update(event.for);
    else transcript.show(event);
  }

  function say(text, shown = text) {
    if (line?.readyState !== WebSocket.OPEN) return;
    transcript.caller(shown);
    line.send(text);
    input.value = "";
    input.focus();
  }

  function submit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (text) say(/^[\d*#]+$/.test(text) ? `/dtmf ${text}` : text, text);
  }

  function hangUp() {
    show({ event: "end", reason: "hangup" });
    line.onmessage = line.onclose = null;
    line.close();
    closed();
  }

  function closed() {
    if (!explained) transcript.ended("The connection to the server was lost.", "bad");
    const typing = document.activeElement === input;
    line = null;
    update();
    // Start would be pressed by the next word's space, and wipe the transcript.
    if (typing) (transcript.element.querySelector("a") ?? toggle).focus();
  }

  function update(waiting) {
    const [hint, lines] = WAITS[waiting] ?? [line ? "" : "Press Start to begin", {}];
    toggle.textContent = line ? "Hang up" : "Start";
    toggle.className = line ? "danger" : "go";
    select.disabled = Boolean(line);
    input.disabled = send.disabled = !line;
    input.placeholder = hint;
    fill(shortcuts, Object.entries(lines).map(([label, text]) => h("button.chip", { onclick: () => say(text, `(${label.toLowerCase()})`) }, label)));
    markBusy("chat", Boolean(line));
  }

  directory.addEventListener("choose", start);
  update();
  return h("section.card.chat", h("header", field("App", select), toggle), transcript.element, shortcuts, h("form.composer", { onsubmit: submit }, input, send));
});
