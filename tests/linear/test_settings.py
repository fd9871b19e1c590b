import pytest
from pydantic import ValidationError

from sfrl.linear.settings import StudySettings, TransferSettings


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "sarsa_replacing"}, "features that are 0 or 1"),
        ({"method": "td"}, "Choose from sarsa"),
        ({"algorithm": "ql", "gpi": False}, "gpi has no effect on ql"),
        ({"algorithm": "prql", "library_size": 4}, "library_size has no effect on prql"),
        ({"algorithm": "ql", "learned_features": {"size": 4}}, "learned_features has no effect"),
        ({"reuse_probability": 0.9}, "reuse_probability has no effect on sfql"),
        ({"initial_q_weight": 0.1}, "initial_q_weight has no effect"),
        ({"learned_features": {"tasks": 5}}, "until size is set"),
        ({"target_epsilon": 0.1}, "target_epsilon has no effect"),
        ({"basis": {"kind": "tile", "width": 0.3}}, "width has no effect on a tile basis"),
        ({"basis": {"tilings": 4}}, "tilings has no effect on a radial basis"),
    ],
)
def test_transfer_refuses(settings, message):
    with pytest.raises(ValidationError, match=message):
        TransferSettings(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": ["td_replacing"], "basis": {"kind": "radial"}}, "features that are 0 or 1"),
        ({"methods": ["td", "sarsa"]}, "two studies"),
        ({"methods": ["td"], "epsilon": 0.3}, "epsilon has no effect on prediction"),
        ({"methods": ["sarsa", "watkins"], "target_epsilon": 0.1}, "target_epsilon has no effect"),
        ({"lams": [0.5, 0.5]}, "lams repeats"),
    ],
)
def test_a_study_refuses(settings, message):
    with pytest.raises(ValidationError, match=message):
        StudySettings(**settings)
