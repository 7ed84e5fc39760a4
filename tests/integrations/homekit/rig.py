"""The bridge in a hub on virtual time, used through HAP-python's own calls, with no socket."""

import asyncio
import uuid

from pyhap.loader import get_loader
from pyhap.util import uuid_to_hap_type

from tests.support.home import installed

NO_RESPONSE, INVALID, UNAUTHORIZED = -70402, -70410, -70411
SETTLED = 3
_LOADER = get_loader()
_NAMES = {uuid_to_hap_type(it["UUID"]): name for name, it in (_LOADER.serv_types | _LOADER.char_types).items()}


async def no_network(driver, host, report):
    report(None)
    await asyncio.Event().wait()


class Controller:
    """A service goes by its name, and a characteristic by HAP-python's."""

    def __init__(self, home):
        self.home, self.id = home, uuid.uuid4()
        self.events = []
        home.catalog["homekit"] = installed()["homekit"]

    @property
    def driver(self):
        return self.home.hub.registry.plugins["homekit"].plugin.running.bridge.driver

    async def start(self, goals="", settings="", share=()):
        await self.home.start(goals, f"[homekit]\n{settings}")
        await self.pair()
        await self.share(*share)

    async def pair(self):
        self.driver.pair(str(self.id).encode(), bytes(32), b"\x01")
        self.driver.publish = lambda data, *_: self.events.append(data)
        await asyncio.sleep(SETTLED)

    async def share(self, *names, withhold=()):
        await self.home.ask("grants.set", plugin="homekit", share=names, withhold=withhold)
        await asyncio.sleep(SETTLED)

    async def call(self, operation="show", **arguments):
        return (await self.home.ask("flows.call", operation=f"homekit.{operation}", arguments=arguments))["data"]

    async def left_out(self, reason):
        return [each["name"] for each in (await self.call())["left_out"] if each["reason"] == reason]

    def accessories(self):
        """By name, but for the bridge: each one's services as pairs of a type and the characteristics by type."""
        found = {}
        for accessory in self.driver.get_accessories()["accessories"][1:]:
            information, *services = (
                (
                    _NAMES[service["type"]],
                    {_NAMES[it["type"]]: it | {"aid": accessory["aid"]} for it in service["characteristics"]},
                )
                for service in accessory["services"]
            )
            found[information[1]["Name"]["value"]] = services
        return found

    def types(self):
        return {name: sorted(kind for kind, _ in services) for name, services in self.accessories().items()}

    def ids(self):
        return {
            (accessory, kind, characteristics["Name"]["value"], name): (it["aid"], it["iid"])
            for accessory, services in self.accessories().items()
            for kind, characteristics in services
            for name, it in characteristics.items()
        }

    def find(self, service, name):
        every = (it for services in self.accessories().values() for _, it in services)
        return next(it[name] for it in every if it["Name"]["value"] == service and name in it)

    async def read(self, service, *names):
        """A status stands for a value that could not be read."""
        ids = ["{aid}.{iid}".format(**self.find(service, name)) for name in names]
        answers = (await self.driver.async_get_characteristics(ids))["characteristics"]
        values = tuple(each["status"] or each["value"] for each in answers)
        return values if len(values) > 1 else values[0]

    async def write(self, service, **values):
        """Returns 0, or the worst status."""
        found = ((self.find(service, name), value) for name, value in values.items())
        query = {"characteristics": [{"aid": it["aid"], "iid": it["iid"], "value": value} for it, value in found]}
        answer = await self.driver.async_set_characteristics(query, ("phone", 1), client_uuid=self.id)
        return min(each["status"] for each in answer["characteristics"]) if answer else 0

    def heard(self, service, name):
        """The values of its events since this was last asked."""
        it = self.find(service, name)
        own = [each for each in self.events if (each["aid"], each["iid"]) == (it["aid"], it["iid"])]
        self.events[:] = [each for each in self.events if each not in own]
        return [each["value"] for each in own]
