"""A plugin with no devices: what a light, room, heater or lock means, whichever integration owns it."""

from engine_sdk import Plugin, SpecialistBrainV2


def load_plugin() -> Plugin:
    # Imported here, so that finding the plugin or importing one of its modules does not load them all.
    from integrations.home.empty_room import EmptyRoom
    from integrations.home.habits import Habits
    from integrations.home.kinds import MANIFEST
    from integrations.home.lighting import Lighting
    from integrations.home.oracle import HomeOracle
    from integrations.home.regulator import Regulator
    from integrations.home.shedding import Shedding
    from integrations.home.vocabulary import HomeVocabulary

    oracle = HomeOracle(tuple(capability.family for capability in MANIFEST.capability_families))
    specialists: list[SpecialistBrainV2] = [Lighting(), Shedding(), Regulator()]  # the most general last
    return Plugin(
        MANIFEST,
        oracles=[oracle],
        specialists=specialists,
        vocabularies=[HomeVocabulary()],
        experience_providers=[Habits()],
        routine_compilers=[Habits()],
        autonomy_strategies=[EmptyRoom(MANIFEST.autonomy_strategies[0])],
    )
