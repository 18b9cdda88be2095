"""baresip, an independent softphone, driven through its control socket."""

import json
import socket
import time
import wave
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from tests.support.needs import absent, program
from tests.support.sip_live import PATIENCE, eventually, free_port, running

MODULES = ("/usr/lib/baresip/modules", "/usr/local/lib/baresip/modules", "/opt/homebrew/lib/baresip/modules")
CONFIG = """
sip_listen 127.0.0.1:{port}
net_interface 127.0.0.1
dns_server 127.0.0.1:{port}
rtp_ports 33000-60000
ctrl_tcp_listen 127.0.0.1:{control}
audio_source aufile,{folder}/source.wav
audio_player aubridge,unused
audio_alert aubridge,alert
ausrc_srate 8000
ausrc_channels 1
snd_path {folder}
module_path {modules}
module g711.so
module g722.so
module srtp.so
module aufile.so
module aubridge.so
module_tmp account.so
module_app menu.so
module_app ctrl_tcp.so
"""


class Baresip:
    def __init__(self, folder, control, pid, port):
        self.pid, self.sip = pid, f"127.0.0.1:{port}"
        self._folder = folder
        self._control = control
        self._events = []

    def command(self, name, parameters=""):
        data = json.dumps({"command": name, "params": parameters}).encode()
        self._control.write(b"%d:%s," % (len(data), data))
        self._control.flush()
        while "response" not in (message := self._read()):
            self._events.append(message)
        assert message["ok"], message
        return message["data"]

    def wait_for(self, kind):
        while (event := self._events.pop(0) if self._events else self._read()).get("type") != kind:
            assert event.get("type") != "CALL_CLOSED", event
        return event

    def dial(self, uri):
        self.command("dial", uri)
        return self.wait_for("CALL_ESTABLISHED")

    def press(self, keys):
        for key in keys:  # Given several at once, it ends only the last.
            self.command("sndcode", key)
            time.sleep(0.15)

    def speak(self, samples):
        self.command("ausrc", f"aufile,{_write(self._folder / 'speech.wav', samples)}")

    def seconds_heard(self):
        """How much of the calls that have ended was sound."""
        import soundfile

        loud = 0
        for path in self._folder.glob("*-dec.wav"):
            samples, rate = soundfile.read(path, dtype="int16")
            frames = samples[: len(samples) // (rate // 50) * (rate // 50)].reshape(-1, rate // 50)
            loud += int((frames.max(axis=1) > 300).sum())
        return loud / 50

    def _read(self):
        length = b""
        while (byte := self._control.read(1)) != b":":
            assert byte, (self._folder / "log").read_text(errors="replace")
            length += byte
        return json.loads(self._control.read(int(length) + 1)[:-1])


def _write(path, samples):
    """baresip hangs up when its file ends, so silence follows."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(np.asarray(samples, np.int16).tobytes() + bytes(16000 * 2 * PATIENCE))
    return path


@contextmanager
def baresip(folder, account="", config="", sound=(), record=True):
    """`account` holds parameters such as `;audio_codecs=pcma`. Each call begins with `sound`."""
    executable = program("baresip")
    modules = next((each for each in MODULES if Path(each).is_dir()), None) or absent(
        "baresip has no modules"
    )
    (folder := folder / "baresip").mkdir()
    port = free_port(3)
    config += "module sndfile.so\n" * record
    _write(folder / "source.wav", sound)
    (folder / "config").write_text(
        CONFIG.format(port=port, control=port + 2, folder=folder, modules=modules) + config
    )
    (folder / "accounts").write_text(f"<sip:softphone@127.0.0.1>;regint=0{account}\n")

    def connect():
        with suppress(ConnectionError):
            return socket.create_connection(("127.0.0.1", port + 2), PATIENCE)

    with (
        running([executable, "-4", "-f", folder], folder / "log") as process,
        eventually(connect, (folder / "log").read_text) as control,
        control.makefile("rwb") as stream,
    ):
        yield Baresip(folder, stream, process.pid, port)
