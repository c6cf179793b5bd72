import subprocess
import sys

import pytest

from worldreel.annotators.choose import annotator_named
from worldreel.errors import InputError


def test_names(tmp_path):
    kinds = [type(annotator_named(name)).__name__ for name in ("vipe", "bundle", str(tmp_path))]
    assert kinds == ["VipeAnnotator", "BundleAnnotator", "StoredAnnotator"]
    with pytest.raises(InputError, match="'glomap' is no annotator"):
        annotator_named("glomap")


def test_choosing_is_light_and_bundle_needs_no_torch():
    code = """
import sys
from worldreel.annotators.choose import annotator_named
annotator_named("bundle")
print(*{"scipy", "av", "OpenEXR"} & {*sys.modules})
import worldreel.annotators.bundle.reconstruction
print(*{"torch"} & {*sys.modules})
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
