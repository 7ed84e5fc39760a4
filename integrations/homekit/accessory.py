"""From an entry of the catalog to HAP-python's accessory, with ids that do not depend on what else it has."""

from pyhap.accessory import Accessory
from pyhap.characteristic import Characteristic
from pyhap.iid_manager import IIDManager
from pyhap.service import Service as HapService

from integrations.homekit.catalog import AccessoryEntry, ServiceEntry
from integrations.homekit.driver import NAME, Driver
from integrations.homekit.endpoint import OWN_NAME
from integrations.homekit.names import lasting_id
from integrations.homekit.services import AUXILIARY


class _LastingIds(IIDManager):
    def get_iid_for_obj(self, obj: HapService | Characteristic) -> int:
        service = obj if isinstance(obj, HapService) else obj.service
        if service is None or service.unique_id is None:  # the accessory's information, which must start at 1
            return super().get_iid_for_obj(obj)
        return lasting_id(f"{service.unique_id} {obj.display_name}", self.objs)


def build(driver: Driver, entry: AccessoryEntry) -> tuple[Accessory, dict[str, HapService]]:
    """Build an accessory, and return it with its services by the ids of their entries."""
    accessory = Accessory(driver, entry.name, entry.aid, _LastingIds())
    accessory.set_info_service("1.0", NAME, entry.model, serial_number=str(entry.aid))
    tiles = [service for service in entry.services if service.type not in AUXILIARY]
    services = {
        service.id: _service(driver, entry.aid, service, len(tiles) > 1 and service in tiles)
        for service in entry.services
    }
    accessory.add_service(*services.values())
    services[tiles[0].id].is_primary_service = True  # type: ignore[assignment]
    return accessory, services


def _service(driver: Driver, aid: int, entry: ServiceEntry, is_one_of_several: bool) -> HapService:
    service = HapService(driver.loader.get_service(entry.type).type_id, entry.type, entry.id)
    names = {"Name": entry.name}
    if is_one_of_several:  # without this, the Home app gives each of them the name of the accessory
        names[OWN_NAME] = driver.state.accessory_states.get(aid, {}).get(entry.id, entry.name)
    for name in *entry.characteristics, *names:
        service.add_characteristic(driver.loader.get_char(name))
        service.configure_char(name, properties=entry.characteristics.get(name), value=names.get(name))
    return service
