import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamclf.errors import SettingsError
from streamclf.topology.settings import Settings
from streamclf.topology.topics import label_topic
from tests.support.paths import ROOT


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_flags_beat_variables_which_beat_the_file(folder, monkeypatch):
    (folder / "streamclf.toml").write_text(
        '\ufeffbrokers = ["a:1", "b:2"]\r\nprefix = "file"\npartitions = 2\nkeep_models = 3\n'
        '[kafka]\nsasl.username = "file"\n"linger.ms" = 5\nsocket.keepalive.enable = false\n'
    )
    monkeypatch.setenv("STREAMCLF_PREFIX", "variable")
    monkeypatch.setenv("STREAMCLF_PARTITIONS", "4")
    monkeypatch.setenv("STREAMCLF_RESULTS_TOPIC", "theirs")
    monkeypatch.setenv("STREAMCLF_KAFKA_SASL_USERNAME", "variable")
    settings = Settings.load(prefix="flag", keep_models=None)
    assert (settings.brokers, settings.partitions, settings.keep_models) == ("a:1,b:2", 4, 3)
    assert (settings.dead_letters_topic, settings.results_topic) == ("flag.dead-letters", "theirs")
    assert settings.kafka_properties == {
        "sasl.username": "variable",
        "linger.ms": "5",
        "socket.keepalive.enable": "false",
    }


def test_a_child_process_gets_the_same_settings(monkeypatch):
    kafka = {"sasl.password": "hunter2", "log_level": "3"}
    settings = Settings.load(text_fields="a,b", console_token="s3cret", label_topics=True, kafka=kafka)
    for name, value in settings.variables().items():
        monkeypatch.setenv(name, value)
    assert Settings.load() == settings
    assert not re.search("hunter2|s3cret", f"{settings!r} {settings.shown()}")
    assert settings.shown()["kafka"]["log_level"] == "3"


def test_the_registry_login_is_a_secret_wherever_it_is_given(monkeypatch):
    monkeypatch.setenv(
        "STREAMCLF_SCHEMA_REGISTRY_URL", "https://desk:hun%3Ater@2@a:1,https://desk:hunter@b:2"
    )
    monkeypatch.setenv("STREAMCLF_SCHEMA_REGISTRY_BEARER_AUTH_TOKEN", "hunter3")
    settings = Settings.load(schema_registry={"ssl": {"ca.location": "ca.pem"}})
    assert settings.schema_registry_url == "https://a:1,https://b:2"
    assert settings.schema_registry["basic.auth.user.info"].get_secret_value() == "desk:hun:ter@2"
    assert "hun" not in f"{settings!r} {settings.shown()}".replace("chunks", "")
    assert settings.shown()["schema_registry"]["ssl.ca.location"] == "ca.pem"
    for name, value in settings.variables().items():
        monkeypatch.setenv(name, value)
    assert Settings.load() == settings


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({"broker": "a"}, "did you mean brokers"),
        ({"prefix": "a b"}, "prefix"),
        ({"precision": 95}, "precision"),
        ({"results_topic": "streamclf.documents"}, "a name of its own"),
        ({"kafka": {"enable.auto.commit": True}}, "sets the Kafka property enable.auto.commit"),
        ({"kafka": {"acks": "0"}}, "acks"),
        ({"text_fields": "id"}, "must differ"),
        ({"text_fields": "ticket.body", "enrich": "ticket"}, "would replace the field ticket"),
        ({"schema_registry_url": "registry:8081"}, "http://"),
        ({"config": "missing.toml"}, "missing.toml"),
    ],
)
def test_a_wrong_setting_is_named(flags, words):
    with pytest.raises(SettingsError, match=words):
        Settings.load(**flags)


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name}`" not in manual] == []


def test_label_topics_are_readable_and_stable():
    labels = ["sport", "card_arrival", "体育", "C++ / 编程", "རིག་གནས"]
    assert [label_topic("p", label).removeprefix("p.label.") for label in labels] == [
        "sport",
        "card_arrival",
        "tiyu--ef7be5be3c",
        "c-biancheng--80af864e58",
        "rig-gns--d76e706dfd",
    ]


@given(
    st.lists(st.text(st.characters(codec="utf-8"), min_size=1) | st.text("aA._- 体", min_size=1), unique=True)
)
def test_label_topics_are_legal_and_never_collide(labels):
    names = [label_topic("p" * 150, label) for label in labels]
    assert all(re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name) for name in names)
    assert len({name.replace(".", "_") for name in names}) == len(labels)


def test_the_manuals_examples_for_managed_services_are_valid(folder):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)
    assert len(examples) == 4
    for example in examples:
        (folder / "streamclf.toml").write_text(example)
        settings = Settings.load()
        assert settings.token_provider or settings.kafka_properties["security.protocol"] == "SASL_SSL"
