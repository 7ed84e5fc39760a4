"""The list of an image's Python packages says whose source must be published."""

import pytest

from image import licences


def install(root, name, field, text=None):
    info = root / "opt/engine-hub/environments/radio/lib/python3.13/site-packages" / f"{name}-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n{field}\n")
    if text:
        (info / "LICENSE").write_text(text)
        (info / "RECORD").write_text(f"{info.name}/LICENSE,,\n")


@pytest.mark.parametrize(
    ("field", "text", "owed"),
    [
        ("License-Expression: MIT", "A simple permission", False),
        ("License-Expression: LGPL-2.1-or-later", "A text", True),
        ("Classifier: License :: OSI Approved :: Mozilla Public License 2.0", "A text", True),
        ("", "GNU GENERAL PUBLIC LICENSE", True),
        ("License: BSD", None, True),
    ],
)
def test_source_is_owed_for_copyleft_and_for_a_missing_text(tmp_path, field, text, owed):
    install(tmp_path, "guest", field, text)
    [line] = licences.python_packages(tmp_path)
    assert line.startswith("python:guest\t1.0\t") and line.endswith("\tsource") == owed


def test_a_package_with_no_licence_stops_the_build(tmp_path):
    install(tmp_path, "guest", "")
    with pytest.raises(SystemExit, match="guest"):
        licences.python_packages(tmp_path)
