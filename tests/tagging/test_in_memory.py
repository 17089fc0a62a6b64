"""Python gives one answer for each row."""

import pandas as pd
import pytest

import prior_ssvm


def test_each_text_of_a_frame_gets_its_own_best_labellings(news_model):
    model = prior_ssvm.load(news_model)
    frame = pd.DataFrame({"text": ["Mirra left. Fenby won.", None, "", "It rained a lot."]})
    found = model.nbest(frame, 4)
    assert [paths[0][0] for paths in found] == model.predict(frame)
    assert len(found) == len(model.tag(frame)) == len(model.margins(frame)) == len(frame)

    first, second = model.nbest([["Mirra", "left", "."], ["Fenby", "won", "."]], 50)
    sums = sorted((a + b for _, a in first for _, b in second), reverse=True)
    assert [score for _, score in found[0]] == pytest.approx(sums[:4], abs=1e-4)
