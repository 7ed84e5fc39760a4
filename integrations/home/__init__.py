"""A plugin with no devices: what a light, room, heater or lock means, whichever integration owns it."""

from pathlib import Path

from engine_sdk import Plugin, SpecialistBrainV2, load_static_manifest


def load_plugin() -> Plugin:
    # Imported here, since every other integration imports this package for its properties alone.
    from integrations.home.empty_room import EmptyRoom
    from integrations.home.habits import Habits
    from integrations.home.lighting import Lighting
    from integrations.home.oracle import HomeOracle
    from integrations.home.regulator import Regulator
    from integrations.home.shedding import Shedding
    from integrations.home.vocabulary import HomeVocabulary

    manifest = load_static_manifest(Path(__file__).parent)
    oracle = HomeOracle(tuple(each.family for each in manifest.capability_families))
    specialists: list[SpecialistBrainV2] = [Lighting(), Shedding(), Regulator()]  # the most general last
    return Plugin(
        manifest,
        oracles=[oracle],
        specialists=specialists,
        vocabularies=[HomeVocabulary()],
        experience_providers=[Habits()],
        routine_compilers=[Habits()],
        autonomy_strategies=[EmptyRoom(manifest.autonomy_strategies[0])],
    )
