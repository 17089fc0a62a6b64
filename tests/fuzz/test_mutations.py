import random

import pytest
from fuzz_targets import TARGETS
from mutate import fuzz


@pytest.mark.parametrize("name", TARGETS)
def test_mutated_input_is_used_or_cleanly_refused(tmp_path, name):
    count = min(400, 40 + 10 * TARGETS[name].share)
    accepted, refused = fuzz(name, tmp_path / "input", random.Random(0), count)
    assert accepted > 2 and (refused > 2 if TARGETS[name].can_refuse else refused == 0)
