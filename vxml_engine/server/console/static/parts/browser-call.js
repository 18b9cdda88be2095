// A WebRTC call: signalling and the trace on a WebSocket, and keys on a data channel.

import { get, path, socket } from "../api.js";

const GATHER_MILLISECONDS = 2000;
const MICROPHONE_FAULTS = {
  NotAllowedError: "The microphone is blocked for this page. Allow it in the browser’s site settings to speak.",
  NotFoundError: "No microphone was found.",
  NotReadableError: "The microphone is in use by another program.",
};

/** Why the browser will not offer a microphone at all, if it will not. */
export const insecure = isSecureContext
  ? null
  : "Browsers give the microphone only to pages on HTTPS or localhost, and this one is neither.";

export class BrowserCall {
  #speaker = new Audio();
  #over = false;
  #microphone;
  #peer;
  #keys;
  #socket;

  /** `on` has `event(object)`, `noMicrophone(why)`, `connected()` and `closed()`. */
  constructor(on) {
    this.on = on;
  }

  async dial(app) {
    const [configuration] = await Promise.all([get("webrtc"), this.#openMicrophone()]);
    if (this.#over) return this.#release();
    const peer = (this.#peer = new RTCPeerConnection({ ...configuration, bundlePolicy: "max-bundle" }));
    peer.addTransceiver(this.#microphone ?? "audio", { direction: this.#microphone ? "sendrecv" : "recvonly" });
    peer.ontrack = ({ track }) => Object.assign(this.#speaker, { autoplay: true, srcObject: new MediaStream([track]) });
    peer.onconnectionstatechange = () => peer.connectionState === "failed" && this.hangUp();
    this.#keys = peer.createDataChannel("keys");
    this.#keys.onopen = this.on.connected;
    await peer.setLocalDescription();
    // Without STUN or TURN there is nothing to wait for: the server learns our address from our checks.
    if (configuration.iceServers.length) await gathered(peer);
    if (this.#over) return;
    this.#socket = socket(path`apps/${app}/phone`, (event) => this.#receive(event));
    this.#socket.onopen = () => this.#socket.send(JSON.stringify({ offer: peer.localDescription.sdp }));
    this.#socket.onclose = () => this.hangUp();
  }

  press(key) {
    if (this.#keys?.readyState !== "open") return false;
    this.#keys.send(key);
    return true;
  }

  get canSpeak() {
    return Boolean(this.#microphone);
  }

  set muted(value) {
    this.#microphone.enabled = !value;
  }

  hangUp() {
    if (this.#over) return;
    this.#over = true;
    this.#release();
    this.on.closed();
  }

  async #openMicrophone() {
    if (insecure) return;
    try {
      const stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true } });
      [this.#microphone] = stream.getAudioTracks();
      if (this.#over) this.#release();
    } catch (error) {
      this.on.noMicrophone(MICROPHONE_FAULTS[error.name] ?? `The microphone cannot be used (${error.name}).`);
    }
  }

  #receive(event) {
    if (this.#over) return;
    if (event.event !== "answer") return this.on.event(event);
    this.#peer.setRemoteDescription({ type: "answer", sdp: event.sdp }).catch((error) => {
      this.on.event({ event: "error", message: error.message });
      this.hangUp();
    });
  }

  #release() {
    this.#microphone?.stop();
    this.#peer?.close();
    this.#socket?.close();
    this.#speaker.srcObject = null;
  }
}

function gathered(peer) {
  return new Promise((resolve) => {
    peer.onicegatheringstatechange = () => peer.iceGatheringState === "complete" && resolve();
    setTimeout(resolve, peer.iceGatheringState === "complete" ? 0 : GATHER_MILLISECONDS);
  });
}
