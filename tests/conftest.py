import os
import signal

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws constants from the modules loaded so far, which depend on the tests that ran before.
assert providers._get_local_constants
providers._get_local_constants = lambda: providers._local_constants

for name in [name for name in os.environ if name.startswith("STREAMCLF_")]:
    del os.environ[name]

# A shell starts background jobs with Ctrl-C ignored, which the commands that tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.support.topology"]

SLOW_FIXTURES = {"apache_kafka", "embedded_broker", "broker", "browser"}
# Each of their tests starts several interpreters.
SLOW_FILES = tuple(f"tests/cli/test_{name}.py" for name in ("classify", "compare", "train"))
# One process runs all of a file's tests, or of these groups, which share something that is slow to set up.
GROUPS = {
    "image": ("tests/deploy/test_containers.py", "tests/test_install.py"),
    "strict": ("tests/clusters/",),
}
# The longest start first, so that none is left to run alone at the end.
LONGEST = ("tests/faults/", "tests/clusters/", "tests/test_promises.py", "tests/demo/", "tests/jit/")


def group_of(item):
    path = item.nodeid.partition("::")[0]
    return next((name for name, paths in GROUPS.items() if path.startswith(paths)), path)


def pytest_itemcollected(item):
    if SLOW_FIXTURES & set(item.fixturenames) or item.nodeid.startswith(SLOW_FILES):
        item.add_marker("slow")
    item.add_marker(pytest.mark.xdist_group(group_of(item).removesuffix(".py").replace("/", ".")))


def pytest_collection_modifyitems(items):
    """While one process builds the image, another runs the quick files, and so compiles the kernels once."""
    slow = {group_of(item) for item in items if item.get_closest_marker("slow")}
    longest = {group_of(item) for item in items if item.nodeid.startswith(LONGEST)}
    items.sort(key=lambda item: ((group := group_of(item)) != "image", group in slow, group not in longest))
