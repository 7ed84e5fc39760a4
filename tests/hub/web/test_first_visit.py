"""From a new hub's first start to its first goal."""


async def test_the_steps_of_the_first_visit_stay_when_a_form_leads_to_an_address_with_a_query(owner):
    placed = await owner.post("/devices?area=-&welcome", device="lamp", area="Den")
    renamed = await owner.post("/areas/den?welcome", name="Study")
    assert [placed.path, renamed.path] == ["/devices?area=-&welcome", "/devices?area=study&welcome"]
