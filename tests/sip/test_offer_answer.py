import base64

import pytest

from tests.support.sip_network import PHONE, sdp
from vxml_engine.sip.offer_answer import OfferAnswer

KEY = base64.b64encode(bytes(range(30))).decode()


def negotiator(**options):
    media = OfferAnswer(["PCMU", "PCMA", "G722"], **options)
    media.address = ("192.0.2.1", 2000)
    return media


def answer(media, offer):
    media.receive_offer(offer.encode())
    return media.describe().data.decode().split("\r\n")


def test_the_first_usable_codec_and_the_events_of_its_rate():
    media = negotiator()
    maps = ["a=rtpmap:111 opus/48000/2", "a=rtpmap:110 telephone-event/48000", "a=rtpmap:97 pcma/8000/1"]
    lines = answer(
        media, sdp(*maps, "a=rtcp:4005 IN IP4 1.2.3.4", formats="111 110 97 0 101").replace("\r", "")
    )
    assert "m=audio 2000 RTP/AVP 97 101" in lines
    agreed = media.parameters
    assert (agreed.codec, agreed.payload_type, agreed.event_payload_type, agreed.rtcp_port) == (
        "PCMA",
        97,
        101,
        4005,
    )


def test_g722_is_our_last_choice_but_an_answerer_s_first_is_kept():
    assert "m=audio 2000 RTP/AVP 8 101" in answer(negotiator(), sdp(formats="9 8 0 101"))
    (offering := negotiator()).describe()
    offering.receive_answer(sdp(formats="9 8 0 101").encode())
    assert offering.parameters.codec == "G722"


@pytest.mark.parametrize(
    ("offer", "direction", "sending", "receiving"),
    [
        (sdp(), "sendrecv", True, True),
        (sdp("a=sendonly"), "recvonly", False, True),
        (sdp("a=recvonly"), "sendonly", True, False),
        (sdp().replace("t=0 0", "t=0 0\r\na=inactive"), "inactive", False, False),
        (sdp(host="0.0.0.0"), "sendrecv", False, True),
    ],
)
def test_directions(offer, direction, sending, receiving):
    media = negotiator()
    assert f"a={direction}" in answer(media, offer)
    assert (media.parameters.sending, media.parameters.receiving) == (sending, receiving)


@pytest.mark.parametrize(
    ("line", "ptime"),
    [("ptime:30", 30), ("ptime:0", 20), ("ptime:x", 20), ("ptime:9999", 120), ("maxptime:10", 10)],
)
def test_packet_times(line, ptime):
    assert f"a=ptime:{ptime}" in answer(negotiator(), sdp(f"a={line}"))


def test_other_streams_are_declined_and_keep_their_places():
    media = negotiator()
    offer = sdp("c=IN IP4 192.0.2.77").replace("m=audio", "m=video 5000 RTP/AVP 96\r\nm=audio")
    assert [line for line in answer(media, offer) if line[:2] == "m="] == [
        "m=video 0 RTP/AVP 96",
        "m=audio 2000 RTP/AVP 0 101",
    ]
    assert media.parameters.remote == ("192.0.2.77", 4000)
    assert b"m=video 0 RTP/AVP 96\r\nm=audio 2000 RTP/AVP 0 8 9 101" in media.describe().data


def test_the_version_rises_only_with_a_change():
    media = negotiator()
    offers = [sdp(), sdp(port=5000), sdp("a=sendonly")]
    assert [answer(media, offer)[1].split()[2] for offer in offers] == ["1", "1", "2"]


@pytest.mark.parametrize("protocol", ["RTP/SAVP", "RTP/AVP"])
def test_sdes_takes_the_first_key_that_we_can_use(protocol):
    media = negotiator()
    offered = [
        f"a=crypto:1 AEAD_AES_256_GCM inline:{KEY}",
        f"a=crypto:2 AES_CM_128_HMAC_SHA1_80 inline:{KEY}|2^20|1:4",
        f"a=crypto:3 AES_CM_128_HMAC_SHA1_80 inline:{KEY} UNENCRYPTED_SRTP",
        f"a=crypto:4 AES_CM_128_HMAC_SHA1_32 inline:{KEY}|2^31",
    ]
    lines = answer(media, sdp(*offered, protocol=protocol))
    keys = media.parameters.srtp
    assert keys.remote == bytes(range(30)) != keys.local
    assert f"a=crypto:4 AES_CM_128_HMAC_SHA1_32 inline:{base64.b64encode(keys.local).decode()}" in lines


@pytest.mark.parametrize(
    ("offer", "options", "cause"),
    [
        (sdp(protocol="RTP/SAVP"), {}, "SDES"),
        (sdp(), {"require_srtp": True}, "SDES"),
        (sdp(protocol="UDP/TLS/RTP/SAVPF"), {}, "transport"),
        (sdp(host="pbx.example"), {}, "IP address"),
        (sdp(host=PHONE), {"ipv6": True}, "IP version"),
        (sdp().replace("m=audio", "m=image"), {}, "no audio"),
    ],
)
def test_what_is_not_acceptable(offer, options, cause):
    with pytest.raises(ValueError, match=cause):
        answer(negotiator(**options), offer)
