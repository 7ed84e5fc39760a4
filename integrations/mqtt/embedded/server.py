"""The listening socket, who is let in, and which retained messages are stored."""

import asyncio
import errno
import hmac
import os
from collections.abc import Callable
from pathlib import Path

from engine_sdk import ContractError
from integrations.mqtt.embedded import storage
from integrations.mqtt.embedded.exchange import Exchange
from integrations.mqtt.embedded.outbox import MemoryBudget
from integrations.mqtt.embedded.packets import PacketRefusedError, Publication, ReasonCode
from integrations.mqtt.embedded.session import ClientSession
from integrations.mqtt.embedded.storage import Record
from integrations.wire.mqtt import Broker

MAX_CLIENTS = 500
MAX_CONNECTIONS = 600  # past this, the one that has taken longest to log in makes room
RETURN_SECONDS = 60  # how long a client has to come back after the broker's restart, before its will is published
MAX_TRACES_PER_HOUR = 20


class EmbeddedBroker:
    """It stores discovery configs, and the topics that it is told to `keep`. Storing states would wear the card.

    `note` tells the owner something. `birth_for` is asked about each filter that a client subscribes to; a payload
    that it returns is sent to that client alone, once in a connection.
    """

    def __init__(
        self,
        broker: Broker,
        folder: Path,
        *,
        is_config: Callable[[str], bool],
        birth_for: Callable[[str], bytes | None],
        note: Callable[[str], None],
        is_secret: Callable[[str], bool] = lambda topic: False,
    ) -> None:
        self._broker = broker
        self._folder = folder
        self._is_config = is_config
        self._birth_for = birth_for
        self._note = note
        self._is_secret = is_secret
        self._loop = asyncio.get_running_loop()
        self.exchange = Exchange(self._loop.time, self._retained_changed, self._no_room)
        self.budget = MemoryBudget()
        self.read_buffer = memoryview(bytearray(2**16))
        """Shared by all sessions: each empties it before the next is read."""
        self._log = storage.RetainedLog(folder, self._record, lambda text: self._tell(text, text))
        self._newcomers: dict[ClientSession, None] = {}
        self._clients: dict[str, ClientSession] = {}
        self._wills: dict[str, tuple[bytes, ClientSession | None]] = {}
        """By topic, each retained will and whose it is. One from before the restart is nobody's."""
        self._will_topics: dict[ClientSession, str] = {}
        self._told: dict[object, float] = {}
        self._running = False

    async def start(self, addresses: list[str]) -> None:
        try:
            self._server = await self._loop.create_server(
                lambda: ClientSession(self), addresses, self._broker.port, backlog=MAX_CLIENTS
            )
        except OSError as error:
            advice = "If a broker already runs there, give the hub its address; otherwise choose another port"
            raise ContractError(
                f"the built-in broker cannot listen on port {self._broker.port}: {os.strerror(error.errno or 0)}. "
                + (advice if error.errno in (errno.EADDRINUSE, errno.EACCES) else "Check [mqtt] listen")
            ) from None
        for record in *self._log.load(), *storage.take_after_restart(self._folder):
            self.exchange.publish(Publication(record.topic, record.payload, retain=True))
            if record.will is not None:
                self._wills[record.topic] = record.will, None
        self._log.write()
        self._running = True
        self._giving_up = self._loop.call_later(RETURN_SECONDS, self._give_up_on_the_absent)

    async def stop(self) -> None:
        """Stop the broker. No client's will is published, since it is the broker that leaves."""
        self._running = False
        self._server.close()
        self._giving_up.cancel()
        for session in *self._newcomers, *self._clients.values():
            session.end(ReasonCode.SHUTTING_DOWN)
        self._log.close()
        others = (
            message.topic
            for message in self.exchange.retained.search("#")
            if message and message.topic not in self._log
        )
        storage.save_for_restart(self._folder, [record for record in map(self._record, others) if record.payload])
        await asyncio.sleep(0)  # in which the sockets close

    def keep(self, topic: str) -> None:
        """Store what is retained there now. Its later changes are stored at leisure, unless this is called again."""
        if self._running:
            self._log.store(topic)

    # As a `SessionHost`.

    def connected(self, session: ClientSession) -> None:
        self._newcomers[session] = None
        if not self._running:
            session.end()
        elif len(self._newcomers) + len(self._clients) > MAX_CONNECTIONS:
            next(iter(self._newcomers)).refuse(ReasonCode.SERVER_BUSY, "too many connections have not logged in")

    def check_login(self, username: bytes, password: bytes) -> None:
        if self._broker.password and not (
            hmac.compare_digest(username, (self._broker.username or "").encode())
            & hmac.compare_digest(password, self._broker.password.encode())
        ):
            cause = "its user name or password is wrong" if password else "it gave no password"
            raise PacketRefusedError(ReasonCode.NOT_AUTHORIZED, cause)

    def admit(self, session: ClientSession, will: Publication | None) -> None:
        if earlier := self._clients.get(session.client_id):
            if earlier.address != session.address:
                self.trace(earlier, "dropped", ReasonCode.TAKEN_OVER, f"{session.address} logged in with the same id")
            earlier.end(ReasonCode.TAKEN_OVER)  # its will goes out now, and not after what the device says next
        if len(self._clients) >= MAX_CLIENTS:
            raise PacketRefusedError(ReasonCode.SERVER_BUSY, f"{MAX_CLIENTS} clients are connected already")
        del self._newcomers[session]
        self._clients[session.client_id] = session
        if will and will.retain:
            self._wills[will.topic] = will.payload, session
            self._will_topics[session] = will.topic
            self._will_changed(will.topic)

    def disconnected(self, session: ClientSession) -> None:
        self._newcomers.pop(session, None)
        if not (session.logged_in and self._running):
            return
        del self._clients[session.client_id]
        topic = self._will_topics.pop(session, "")
        if topic in self._wills and self._wills[topic][1] is session:
            del self._wills[topic]
            self._will_changed(topic)
        if session.will:
            self.exchange.publish(session.will)

    def publish(self, message: Publication, sender: ClientSession) -> None:
        if message.topic in self._wills and self._wills[message.topic][1] is None:
            del self._wills[message.topic]  # its device is back, though with no will
            self._will_changed(message.topic)
        self.exchange.publish(message, sender)

    def birth(self, topic_filter: str) -> Publication | None:
        payload = self._birth_for(topic_filter)
        return Publication(topic_filter, payload) if payload else None

    def trace(self, session: ClientSession, verb: str, reason: ReasonCode, cause: str) -> None:
        who = f"the client {session.client_id[:64]!r}" if session.client_id else "a client"
        # Not by client id, which some devices make up anew for each attempt.
        subject = session.address, verb, reason
        self._tell(subject, f"The embedded broker {verb} {who} at {session.address}: {cause}.")

    def _tell(self, subject: object, text: str) -> None:
        """Tell the owner, at most once an hour for each subject."""
        now = self._loop.time()
        self._told = {told: at for told, at in self._told.items() if now - at < 3600}
        if subject not in self._told and len(self._told) < MAX_TRACES_PER_HOUR:
            self._told[subject] = now
            self._note(text)

    def _no_room(self, topic: str) -> None:
        self._tell("full", f"The embedded broker has no room to retain more messages, such as on {topic[:80]!r}.")

    def _retained_changed(self, topic: str) -> None:
        if not self._running:
            return
        if self._is_config(topic):
            self._log.store(topic)
        elif topic in self._log:
            self._log.store(topic, urgent=self.exchange.retained.get(topic) is None)

    def _will_changed(self, topic: str) -> None:
        if topic in self._log:
            self._log.store(topic)

    def _record(self, topic: str) -> Record:
        message = self.exchange.retained.get(topic)
        if message is None or message.lifetime is not None:  # nothing would count its time while the hub is down
            return Record(topic, b"")
        if not self._is_config(topic) and self._is_secret(topic):
            return Record(topic, b"")
        return Record(topic, message.payload, self._wills[topic][0] if topic in self._wills else None)

    def _give_up_on_the_absent(self) -> None:
        """Otherwise a device that died while the hub was down would stay online for good."""
        for topic, (payload, session) in list(self._wills.items()):
            if session is None:
                del self._wills[topic]
                self._will_changed(topic)
                self.exchange.publish(Publication(topic, payload, retain=True))
