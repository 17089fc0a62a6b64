import random

import pytest
from mutate import TARGETS, fuzz


@pytest.mark.parametrize("target", TARGETS, ids=lambda target: target.__name__)
def test_mutated_input_is_used_or_cleanly_refused(tmp_path, target):
    accepted, refused = fuzz(target, tmp_path / "input", random.Random(0), lambda done: done < 300)
    assert accepted > 5 and refused > 5
