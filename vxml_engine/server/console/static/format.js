// Times, durations and reasons, for people.

import { badge, h } from "./dom.js";

const REASONS = {
  exit: ["Completed", "good", "The app reached its end."],
  disconnect: ["App hung up", "good", "The app ended the call."],
  transfer: ["Transferred", "info", "The caller was handed to another party."],
  hangup: ["Caller hung up", "plain", "The caller ended the call."],
  error: ["Error", "bad", "The app met an error that it did not catch."],
  ended_by_admin: ["Ended by admin", "warn", "An administrator ended the call."],
  unanswered: ["Not answered", "warn", "The call that we placed was not answered."],
  cancelled: ["Cancelled", "plain", "The caller gave up before the call was answered."],
  refused: ["Refused", "bad", "The call could not be answered."],
  fallback: ["Fallback", "warn", "The app could not start, so the fallback took the call."],
  idle: ["Idle", "plain", "Nothing was typed for ten minutes."],
  max_duration: ["Too long", "warn", "The call reached the longest time allowed."],
  "no-media": ["No audio", "bad", "No path for the audio could be made. A firewall may block UDP, or this machine may be on no network."],
  rtp_timeout: ["Audio stopped", "bad", "No audio came from the caller for too long."],
  shutdown: ["Shutdown", "warn", "The server was stopped."],
  worker_lost: ["Worker lost", "bad", "The process that had this call died."],
  node_lost: ["Node lost", "bad", "The node that had this call stopped answering."],
};
const PROTOCOLS = { sip: "SIP", webrtc: "Browser", text: "Text" };
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit", second: "2-digit" });

export const reasons = Object.entries(REASONS).map(([name, [label]]) => [name, label]);

export const reasonBadge = (reason) => (reason ? badge(...(REASONS[reason] ?? [reason, "warn"])) : badge("Live", "live"));

export const whyEnded = (reason) => REASONS[reason]?.[2] ?? `It ended with the reason “${reason}”.`;

export const line = (call) => `${PROTOCOLS[call.protocol] ?? call.protocol}${call.direction === "outbound" ? ", outbound" : ""}`;

export const when = (iso) => h("time", { datetime: iso, title: iso }, DATE.format(new Date(iso)));

export const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

export const percent = (share) => `${Math.round(share * 100)} %`;

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** The last part of a path or URL, with its line if it has one. */
export const fileName = (place) => place.split(/[/\\]/).pop() || place;

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
