"""A WebRTC caller on aiortc's own tracks, which stays on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from unittest.mock import patch

import numpy as np
from aiortc import (
    AudioStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCPeerConnection,
    RTCSessionDescription,
)
from aiortc.mediastreams import MediaStreamError

LOOPBACK_ONLY = {"VXML_WEBRTC__ADDRESSES": '["127.0.0.1"]'}


async def describe_locally(peer):
    with patch("aioice.ice.get_host_addresses", return_value=["127.0.0.1"]):
        await peer.setLocalDescription()
    return peer.localDescription.sdp


def new_peer():
    return RTCPeerConnection(RTCConfiguration(iceServers=[], bundlePolicy=RTCBundlePolicy.MAX_BUNDLE))


class Phone:
    def __init__(self, peer, track):
        self.peer = peer
        self.frames = self.audible_frames = 0
        self.connected = asyncio.Event()
        peer.addTransceiver(track)
        self.keys = peer.createDataChannel("keys")
        self.keys.on("open", self.connected.set)
        peer.on("track", self._listen)

    async def _listen(self, track):
        with suppress(MediaStreamError):
            while frame := await track.recv():
                self.frames += 1
                self.audible_frames += bool(
                    np.frombuffer(frame.planes[0], np.int16, frame.samples).max() > 300
                )


@asynccontextmanager
async def webrtc_call(
    api,
    app,
    track=None,
):
    """A connected `Phone`, whose `signalling` is the socket."""
    phone = Phone(new_peer(), track or AudioStreamTrack())
    try:
        offer = await describe_locally(phone.peer)
        async with api.socket(f"/api/apps/{app}/phone") as phone.signalling:
            await phone.signalling.send(json.dumps({"offer": offer}))
            answer = (await phone.signalling.until("answer"))["sdp"]
            await phone.peer.setRemoteDescription(RTCSessionDescription(answer, "answer"))
            await asyncio.wait_for(phone.connected.wait(), 30)
            yield phone
    finally:
        await phone.peer.close()
