"""What a command line or a call of sfrl.train asks for."""

import hydra
import numpy as np
import pytest
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser

from sfrl.cli import composition
from sfrl.cli.arguments import quoted
from sfrl.cli.keywords import request_of
from sfrl.cli.overrides import compose_config
from sfrl.core.errors import SfrlError
from sfrl.deep.settings import DqnSettings
from sfrl.runs.config import Config
from sfrl.runs.resolve import resolve
from tests.support import Ring

RING = "test/Ring-v0"


@pytest.mark.parametrize(
    ("keywords", "arguments"),
    [
        ({}, ""),
        ({"agent": {"lr": 1e-3}}, "agent.lr=1e-3"),
        ({"agent": DqnSettings(lr=0.1)}, "agent=dqn agent.lr=0.1"),
        ({"returns": {"name": "retrace", "lam": 0.2}}, "returns=retrace returns.lam=0.2"),
        ({"env": {"kind": "gymnasium", "id": RING}}, f"experiment=gymnasium_sfdqn env.id={RING}"),
        ({"env": Ring}, "env=gymnasium env.factory=tests.support:Ring"),
        ({"env": "four_room", "agent": {"kind": "linear"}}, "experiment=four_room_sfql"),
        ({"tasks": {"train": np.eye(12)[:2]}}, "tasks.train=[target_0,target_1]"),
    ],
)
def test_python_gets_the_command_lines_defaults(keywords, arguments):
    config = resolve(request_of(None, keywords).config())
    assert config.model_copy(update={"stated": None}) == compose_config(*arguments.split())


def test_a_replaced_group_keeps_what_suits_it_of_the_experiment():
    config = request_of("deep_sea_treasure", {"env": Ring, "agent": {"kind": "dqn"}}).config()
    assert (config.env.id, config.env.feature_names) == (None, ("treasure", "time"))
    assert (config.agent.kind, config.agent.layer_norm) == ("dqn", True)


@pytest.mark.parametrize(
    ("experiment", "agent"), [("gymnasium_usfa", "sfdqn"), ("gymnasium_sfols", "usfa")]
)
def test_the_command_line_may_replace_an_experiments_agent(experiment, agent):
    arguments = f"experiment={experiment}", f"agent={agent}", f"env.id={RING}"
    config = resolve(request_of(experiment, {"agent": agent, "env": {"id": RING}}).config())
    assert (config.agent.kind, config.agent.layer_norm) == (agent, True)
    assert config.model_copy(update={"stated": None}) == compose_config(*arguments)


def test_a_stated_key_of_another_agent_is_still_refused():
    with pytest.raises(SfrlError, match=r"agent\.draw: unknown key"):
        compose_config("experiment=gymnasium_usfa", "agent=sfdqn", "agent.draw=around")


def test_a_users_own_hydra_app_is_left_as_it_was(monkeypatch):
    store = ConfigStore.instance()
    monkeypatch.setattr(store, "repo", dict(store.repo))
    store.store("train", {"rate": 0.25})
    composition._composed.cache_clear()
    with hydra.initialize(None, version_base="1.3"):
        theirs = hydra.compose("train")
        assert request_of(None, {"agent": {"lr": theirs.rate}}).config().agent.lr == 0.25
        assert hydra.compose("train") == {"rate": 0.25}


def read(argument, *others):
    override = OverridesParser.create().parse_override(quoted([argument, *others], Config)[0])
    if override.is_sweep_override():
        return [getattr(choice, "text", choice) for choice in override.sweep_iterator()]
    return override.value()


@pytest.mark.parametrize("key", ["run_dir", "library.source", "logger.group", "tasks.held_out"])
def test_text_stays_as_typed(key):
    texts = ["2027_01_04", "0.10", "1e3", "true", "out/résumé", "a,b", "lr=3 (new)", "int(3)"]
    for text in [*texts, "it's", "a#1", "end "]:
        assert read(f"{key}={text}") == text


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("run_dir=[a]", "[a]"),
        ("run_dir='a (b)'", "a (b)"),
        ("run_dir=out/${seed}", "out/${seed}"),
        ("library.source=null", None),
        ("env.feature_names=[0.10, été,'a,b']", ["0.10", "été", "a,b"]),
        (
            "tasks.train=[été,[1,0.5],{name:café,w:[1]}]",
            ["été", [1, 0.5], {"name": "café", "w": [1]}],
        ),
        ("+env.kwargs.map=forêt.txt", "forêt.txt"),
        ("+env.kwargs.size=1_0", 10),
    ],
)
def test_hydras_own_syntax_still_works(argument, value):
    assert read(argument) == value


def test_a_sweep_over_text_keeps_each_choice():
    assert read("library.source=0.10,é", "-m") == ["0.10", "é"]
    assert read("tasks.train=[a,b],c.csv", "-m") == [["a", "b"], "c.csv"]
    assert read("run_dir=a,b", "-m") == "a,b"
