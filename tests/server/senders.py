"""A plain MQTT client with a unit's credentials, which can also send what no unit would."""

import queue
import ssl
import tomllib
from contextlib import contextmanager
from urllib.parse import urlsplit

import msgspec
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.services import DEADLINE_S
from wildspeed.records import wire


class Sender:
    def __init__(self, settings, client_id="", will=None):
        self.name = settings["name"]
        self.events, self.inbox = queue.Queue(), queue.Queue()
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, reconnect_on_failure=False
        )
        if settings.get("password"):
            client.username_pw_set(self.name, settings["password"])
        if "ca_certificate" in settings:
            context = ssl.create_default_context(cadata=settings["ca_certificate"])
            context.verify_flags |= ssl.VERIFY_X509_STRICT
            client.tls_set_context(context)
        if will:
            client.will_set(*will)
        client.on_connect = lambda _c, _u, _flags, reason, _p: self.events.put(reason)
        client.on_subscribe = lambda _c, _u, _mid, reasons, _p: self.events.put(reasons[0])
        client.on_message = lambda _c, _u, message: self.inbox.put(message)
        address = urlsplit(settings["broker"])
        client.connect(address.hostname, address.port)
        client.loop_start()
        self.admitted = not self.events.get(timeout=DEADLINE_S).is_failure
        if self.admitted:
            self.subscribe(wire.acknowledgements_topic(self.name))

    def subscribe(self, topic):
        self.client.subscribe(topic, 1)
        return not self.events.get(timeout=DEADLINE_S).is_failure

    def publish(self, *items, topic=None, qos=1):
        """Records or raw bytes. Returns their digests."""
        messages = [item if isinstance(item, bytes) else wire.encode(item) for item in items]
        for message in messages:
            self.client.publish(topic or wire.records_topic(self.name), message, qos)
        return [wire.digest(message) for message in messages]

    def answers(self, digests):
        """Each message's rejection, or None, once all are acknowledged."""
        answered = {}
        while not answered.keys() >= set(digests):
            message = self.inbox.get(timeout=DEADLINE_S)
            assert message.topic == wire.acknowledgements_topic(self.name)
            for answer in msgspec.json.decode(message.payload, type=list[wire.Acknowledgement]):
                answered[answer.digest] = answer.rejection
        return [answered[digest] for digest in digests]

    def send(self, *items, **options):
        return self.answers(self.publish(*items, **options))


@contextmanager
def sending(unit_file, client_id="", will=None, **changes):
    sender = Sender(tomllib.loads(unit_file.read_text("utf-8")) | changes, client_id, will)
    try:
        yield sender
    finally:
        sender.client.disconnect()
        sender.client.loop_stop()
