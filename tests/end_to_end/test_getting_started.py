import re

import pytest

from tests.end_to_end.getting_started import PICTURES, follow

pytestmark = pytest.mark.peers


async def test_the_guide_leads_to_a_kept_goal_and_all_its_pictures_can_be_made(tmp_path):
    log = await follow(tmp_path, pictures=tmp_path)
    shown = re.findall(r"images/(.+?\.png)", (PICTURES.parent / "getting-started.md").read_text())
    assert {picture.name for picture in tmp_path.glob("*.png")} == set(shown)
    assert "Traceback" not in log
