// What is said in the tester's own call, as it happens.

import { path, sentence } from "../api.js";
import { fill, h } from "../dom.js";
import { asText, fileName, percent, whyEnded } from "../format.js";

const MAX_LINES = 500;

export class Transcript {
  element = h("div.transcript", { role: "log", "aria-label": "Transcript", tabindex: 0 });
  #call;
  #following = false;

  /** Where the caller types, their lines are shown as typed, and not again as heard. */
  constructor(placeholder, { typed = false } = {}) {
    this.typed = typed;
    const box = fill(this.element, placeholder);
    box.onscroll = () => (this.#following = box.scrollHeight - box.scrollTop - box.clientHeight < 40);
    new ResizeObserver(() => this.#follow()).observe(box); // It also fires on a return from another page.
  }

  clear() {
    this.#call = null;
    this.#following = true;
    fill(this.element);
  }

  caller(text, detail) {
    this.#following = true;
    this.#add(h("div.bubble.caller", h("span.unseen", "You: "), text, detail && h("small", detail)));
  }

  note(tone, ...children) {
    this.#add(h(`div.aside.${tone}`, children));
  }

  ended(why, tone = "plain") {
    this.note(tone, why, " ", this.#call && h("a", { href: path`#/history/${this.#call}` }, "See its timeline"));
  }

  show(event) {
    switch (event.event) {
      case "call":
        this.#call = event.id;
        break;
      case "prompt": {
        const files = event.audio.map((url) => h("small", `♪ ${fileName(url)}`));
        return this.#add(h("div.bubble.app", h("span.unseen", "App: "), event.text, files));
      }
      case "heard":
        return this.#heard(event);
      case "repaired":
        return this.note("plain", `Repair: ${event.move} (${event.why})`);
      case "log":
        return this.note("plain", `Log: ${event.text}`);
      case "transfer":
        return this.note("plain", `Transfer (${event.type}) to ${event.dest}`);
      case "transfer_ended":
        return this.note("plain", `The transfer’s outcome: ${event.outcome.replaceAll("_", " ")}`);
      case "audio_failed":
        return this.note("warn", `Audio could not be played: ${event.cause}`);
      case "thrown":
        return event.name.startsWith("error") && this.note("warn", `${event.name}: ${event.message}`);
      case "error":
        return this.note("bad", sentence(event.message));
      case "end":
        if (event.error) this.note("bad", `${event.error}: ${event.message}`);
        return this.ended(whyEnded(event.reason));
    }
  }

  #heard({ result, mode, utterance, confidence, interpretation }) {
    if (result === "noinput") return this.note("plain", "Nothing was heard.");
    const meaning = result === "match" && asText(interpretation) !== utterance && `→ ${asText(interpretation)}`;
    if (this.typed) return result === "nomatch" ? this.note("warn", "Not understood.") : meaning && this.note("plain", meaning);
    const how = mode === "dtmf" ? "keyed" : confidence == null ? "spoken" : `${percent(confidence)} sure`;
    this.caller(utterance || "…", [how, result === "nomatch" && "not understood", meaning].filter(Boolean).join(" · "));
  }

  #add(line) {
    this.element.append(line);
    if (this.element.children.length > MAX_LINES) this.element.firstChild.remove();
    this.#follow();
  }

  #follow() {
    if (this.#following) this.element.scrollTop = this.element.scrollHeight;
  }
}
