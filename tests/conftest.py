import os

from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("STREAMCLF_")]:
    del os.environ[name]

pytest_plugins = ["tests.support.topology"]

SLOW_FIXTURES = {"apache_kafka", "embedded_broker", "broker", "browser"}


def pytest_itemcollected(item):
    if SLOW_FIXTURES & set(item.fixturenames):
        item.add_marker("slow")
