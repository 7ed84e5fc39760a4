"""Listening for controllers, and announcing the bridge by mDNS, on the addresses that the machine has now."""

import asyncio
import contextlib
import os
from collections.abc import Callable
from ipaddress import IPv4Address

import ifaddr
import zeroconf
from pyhap.mdns import AccessoryMDNSServiceInfo
from zeroconf.asyncio import AsyncZeroconf

from integrations.homekit.driver import Driver

EVERYWHERE = "0.0.0.0"
REVIEW_EVERY = 15.0
"""Wi-Fi and DHCP may come long after the hub."""
BETWEEN_ANNOUNCEMENTS = 1.0
"""An mDNS cache lets a new record replace only those that are more than a second old."""


def own_addresses(host: str) -> list[str]:
    """Loopback is of no use to a phone, so it is announced only if it was asked for or there is nothing else."""
    if host != EVERYWHERE:
        return [host]
    present = sorted(
        {address.ip for adapter in ifaddr.get_adapters() for address in adapter.ips if isinstance(address.ip, str)}
    )
    return [address for address in present if not IPv4Address(address).is_loopback] or present


async def serve(driver: Driver, host: str, report: Callable[[str | None], None]) -> None:
    """Serve and announce the bridge until cancelled. It reports what keeps it from working, or None, and tries on."""
    while True:
        try:
            await driver.async_start()
            break
        except OSError as error:
            why = os.strerror(error.errno).lower() if error.errno else "this machine does not have that address"
            report(f"The bridge cannot listen on {host}, port {driver.state.port}: {why}.")
            await asyncio.sleep(REVIEW_EVERY)
    try:
        assert driver.http_server.server
        driver.state.port = driver.http_server.server.sockets[0].getsockname()[1]
        while True:
            try:
                await announce(driver, host, lambda: report(None))
            except (OSError, RuntimeError, zeroconf.Error) as error:
                report(f"The bridge cannot announce itself, so no phone finds it: {error}.")
                await asyncio.sleep(REVIEW_EVERY)
    finally:
        await driver.async_stop()


async def announce(driver: Driver, host: str, announced: Callable[[], None]) -> None:
    """Announce the bridge over mDNS until the machine's addresses change."""
    outdated = asyncio.Event()
    driver.on_change = outdated.set
    addresses = driver.state.addresses = own_addresses(host)
    if not addresses:
        raise OSError("this machine has no IPv4 address")
    async with AsyncZeroconf(list(addresses), ip_version=zeroconf.IPVersion.V4Only) as mdns:
        # Its name has part of its random id in it, so there is no need to ask whether that is taken.
        info = AccessoryMDNSServiceInfo(driver.bridge, driver.state)
        sending = await mdns.async_register_service(info, cooperating_responders=True)
        announced()
        await sending
        while own_addresses(host) == addresses:
            await asyncio.sleep(BETWEEN_ANNOUNCEMENTS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(REVIEW_EVERY):
                    await outdated.wait()
            if outdated.is_set():
                outdated.clear()
                await (await mdns.async_update_service(AccessoryMDNSServiceInfo(driver.bridge, driver.state)))
