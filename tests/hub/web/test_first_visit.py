"""From a new hub's first start to its first goal."""

from pathlib import Path

from tests.hub.web.client import printed
from tests.support.daemon import Daemon


async def test_the_steps_of_the_first_visit_stay_when_a_form_leads_to_an_address_with_a_query(owner):
    placed = await owner.post("/devices?area=-&welcome", device="lamp", area="Den")
    renamed = await owner.post("/areas/den?welcome", name="Study")
    assert [placed.path, renamed.path] == ["/devices?area=-&welcome", "/devices?area=study&welcome"]


def test_the_folder_that_a_new_hub_names_for_goal_files_exists(tmp_path):
    with Daemon(tmp_path / "hub") as daemon:
        (daemon.directory / "goals").rmdir()
        daemon.start()
        assert Path(printed(daemon, r"/\S+/goals")).is_dir()
