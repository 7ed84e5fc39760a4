"""Chromium at a phone's size."""

import contextlib
import shutil

from playwright.async_api import async_playwright, expect

FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
PHONE = {"width": 360, "height": 740}
FLAWS = """async () => {
  // Without its style any page scrolls sideways, and a wait from outside may still have seen the page before.
  if (document.readyState !== "complete") await new Promise((loaded) => addEventListener("load", loaded));
  return [
    ...(document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : []),
    ...[...document.querySelectorAll("input:not([type=hidden]), select, textarea, button, a")]
      .filter((each) => !each.labels?.length && !each.ariaLabel)
      .filter((each) => !(each.matches("a, button") && each.textContent.trim()))
      .map((each) => each.outerHTML),
  ];
}"""


@contextlib.asynccontextmanager
async def phone():
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS.split())
        context = await browser.new_context(viewport=PHONE, timezone_id="Europe/Lisbon")
        page, errors = await context.new_page(), []
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
        await browser.close()
    assert not errors


async def check_for_flaws(page):
    await page.wait_for_load_state()
    flaws = await page.evaluate(FLAWS)
    assert not flaws, (page.url, flaws)


async def press(page, name, role="button"):
    await check_for_flaws(page)
    await page.get_by_role(role, name=name).first.click()


async def shows(page, text):
    await expect(page.get_by_text(text).first).to_be_visible()
