"""Which serial ports are Zigbee sticks, going by what USB says of them. No port is opened here."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from engine_sdk import ContractError

TERMINALS = Path("/sys/class/tty")
STABLE_NAMES = Path("/dev/serial/by-id")
SOCKET = "socket://"
USUAL_TCP_PORT = 6638


@dataclass(frozen=True, slots=True)
class Radio:
    """How to speak to a stick."""

    kind: str
    baudrate: int = 115200
    flow_control: str = "none"


@dataclass(frozen=True, slots=True)
class SerialPort:
    path: str
    name: str
    radio: Radio | None
    """None if it is not known to be a Zigbee stick."""


_CP210X = "10c4:ea60"
_CH340 = "1a86:7523"
_CH9102 = "1a86:55d4"
_FTDI = "0403:6015"
_GENERIC = _CP210X, _CH340, _CH9102, _FTDI
# Most sticks use a common serial chip, so the name has to match as well as the id. The first match counts.
_KNOWN: tuple[tuple[tuple[str, ...], str, Radio], ...] = (
    (("303a:4001", "303a:831a"), r"zbt-2", Radio("ezsp", 460800, "hardware")),
    (_GENERIC, r"slzb-0[67]p|slae\.sh|tubeszb|zigstar|electrolama|zbdongle-p\b", Radio("znp")),
    (_GENERIC, r"skyconnect|zbt-1|slzb-07", Radio("ezsp", 115200, "hardware")),
    (_GENERIC, r"slzb-06m|sonoff.*(plus.v2|max|mg2[14])|dongle-e\b", Radio("ezsp")),
    ((_CH9102,), r"sonoff.*zigbee", Radio("ezsp")),
    ((_CP210X,), r"sonoff.*zigbee.*plus", Radio("znp")),
    (("0451:16a8", "0451:16c8"), r"", Radio("znp")),
    (("1cf1:0030", _FTDI), r"conbee", Radio("deconz")),
    ((*_GENERIC, "067b:2303"), r"zigate", Radio("zigate")),
)


def recognise(usb_id: str, name: str) -> Radio | None:
    return next((radio for ids, words, radio in _KNOWN if usb_id in ids and re.search(words, name.lower())), None)


def serial_ports() -> list[SerialPort]:
    """Return the serial ports on USB, each by a path that stays the same when it is plugged in again."""
    stable = {link.resolve().name: link for link in STABLE_NAMES.glob("*")}
    ports = []
    for terminal in sorted((*TERMINALS.glob("ttyUSB*"), *TERMINALS.glob("ttyACM*"))):
        usb = next(
            (folder for folder in (terminal / "device").resolve().parents if (folder / "idVendor").exists()), None
        )
        if usb:
            name = f"{_text(usb / 'manufacturer')} {_text(usb / 'product')}".strip()
            radio = recognise(f"{_text(usb / 'idVendor')}:{_text(usb / 'idProduct')}", name)
            path = stable.get(terminal.name, Path("/dev", terminal.name))
            ports.append(SerialPort(str(path), name or terminal.name, radio))
    return ports


def recognised_at(port: str) -> Radio | None:
    return next(
        (
            serial_port.radio
            for serial_port in serial_ports()
            if Path(serial_port.path).resolve() == Path(port).resolve()
        ),
        None,
    )


def parse_port(typed: str) -> str:
    """A serial port's path as it is, or `socket://host:port` for any usual spelling of a network address."""
    port = typed.strip()
    if port.startswith("/") and port.isprintable():
        return port
    with contextlib.suppress(ValueError):
        address = urlsplit(port if "://" in port else SOCKET + port)
        host = address.hostname or ""
        is_host = re.fullmatch(r"[\w.:%-]+", host) and not re.fullmatch(r"(tty|com\d)\w*", host)
        if is_host and address.scheme in ("socket", "tcp") and address.path in ("", "/") and not address.username:
            return f"{SOCKET}{f'[{host}]' if ':' in host else host}:{address.port or USUAL_TCP_PORT}"
    raise ContractError(f"{typed!r} is neither a path such as /dev/ttyUSB0 nor an address such as 192.168.1.9:6638")


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:  # it has no such text, or has just been pulled
        return ""
