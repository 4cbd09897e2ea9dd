"""What the deployment files' own tools and schemas say of them."""

import json
import sys
from importlib.metadata import version

import jsonschema
import kubernetes_validate
import pytest
import yaml

from streamclf.topology.settings import Settings
from tests.deploy.files import DEPLOY, SCHEMAS, compose, manifests, npm_package, queries
from tests.deploy.image import run, stages
from tests.support.needs import program
from tests.support.paths import ROOT

CHECK_KEDA = """
import { readFileSync } from "node:fs";
import { ScaledObject } from "@kubernetes-models/keda/keda.sh/v1alpha1/ScaledObject";
new ScaledObject(JSON.parse(readFileSync(0, "utf8"))).validate();
"""


def test_compose_publishes_on_loopback_only_and_lets_workers_scale():
    services = compose()["services"]
    assert set(services) == {"kafka", "worker", "trainer", "console", "serve"}
    published = {name: [port["host_ip"] for port in it.get("ports", [])] for name, it in services.items()}
    assert published == {name: ["127.0.0.1"] for name in ("kafka", "console", "serve")} | {
        "worker": [],
        "trainer": [],
    }
    assert "container_name" not in services["worker"]
    (volume,) = services["kafka"]["volumes"]
    assert (volume["type"], volume["target"]) == (
        "volume",
        services["kafka"]["environment"]["KAFKA_LOG_DIRS"],
    )
    assert all(services[name]["read_only"] for name in ("worker", "trainer", "console", "serve"))


def test_compose_takes_the_operators_token():
    services = compose(STREAMCLF_CONSOLE_TOKEN="mine", STREAMCLF_SERVE_TOKEN="theirs")["services"]
    console, serve = services["console"]["environment"], services["serve"]["environment"]
    assert console["STREAMCLF_CONSOLE_TOKEN"] == "mine" and "theirs" not in console.values()
    assert serve["STREAMCLF_SERVE_TOKEN"] == "theirs" and "mine" not in serve.values()


@pytest.mark.parametrize("release", ["1.30", "1.37"])
def test_manifests_fit_the_kubernetes_schemas(release):
    built_in = [manifest for manifest in manifests() if manifest["kind"] != "ScaledObject"]
    assert len(built_in) == 7
    for manifest in built_in:
        kubernetes_validate.validate(manifest, release, strict=True)


def test_pods_are_locked_down_and_run_this_release():
    # runAsNonRoot can tell only from a number.
    assert int(dict(stages()["final"])["USER"].split(":")[0]) > 0
    for deployment in manifests("Deployment"):
        pod = deployment["spec"]["template"]["spec"]
        (container,) = pod["containers"]
        assert pod["enableServiceLinks"] is False and pod["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert container["resources"]["requests"]["cpu"] and container["resources"]["limits"]["memory"]
        assert container["image"] == f"streamclf:{version('streamclf')}"


def test_keda_scales_the_workers_on_their_own_lag():
    (scaled,), settings = manifests("ScaledObject"), Settings()
    (trigger,) = scaled["spec"]["triggers"]
    assert trigger["metadata"]["topic"] == settings.documents_topic
    assert trigger["metadata"]["consumerGroup"] == settings.workers_group
    assert trigger["metadata"]["bootstrapServersFromEnv"] in manifests("ConfigMap")[0]["data"]
    assert scaled["spec"]["maxReplicaCount"] == settings.partitions
    free = [it["metadata"]["name"] for it in manifests("Deployment") if "replicas" not in it["spec"]]
    assert free == [scaled["spec"]["scaleTargetRef"]["name"]]


def test_the_scaled_object_fits_kedas_schema():
    (scaled,), package = manifests("ScaledObject"), npm_package("@kubernetes-models/keda")
    run([program("node"), "--input-type=module", "-e", CHECK_KEDA], input=json.dumps(scaled), cwd=SCHEMAS)
    # The schema lets unknown fields pass, and the cluster would drop them without a word.
    fields = (package / "keda.sh" / "v1alpha1" / "ScaledObjectSpec.d.ts").read_text()
    assert [name for name in scaled["spec"] if f'"{name}"' not in fields] == []


def test_every_alert_passes_its_unit_tests():
    folder = DEPLOY / "prometheus"
    run([program("promtool"), "check", "rules", "alerts.yml"], cwd=folder)
    run([program("promtool"), "test", "rules", "alerts.test.yml"], cwd=folder)
    (group,) = yaml.safe_load((folder / "alerts.yml").read_text())["groups"]
    tests = yaml.safe_load((folder / "alerts.test.yml").read_text())["tests"]
    fired = {it["alertname"] for test in tests for it in test.get("alert_rule_test", []) if it["exp_alerts"]}
    assert fired == {rule["alert"] for rule in group["rules"]}


def test_the_dashboards_queries_are_promql(tmp_path):
    rules = [{"record": f"query_{number}", "expr": query} for number, query in enumerate(queries())]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": rules}]}))
    run([program("promtool"), "check", "rules", tmp_path / "rules.yml"])


def test_the_asyncapi_document_is_current():
    made = run([sys.executable, ROOT / "scripts" / "asyncapi.py"]).stdout
    kept = (ROOT / "docs" / "asyncapi.yaml").read_text()
    assert made == kept, "run: python scripts/asyncapi.py > docs/asyncapi.yaml"


def test_the_asyncapi_document_is_valid():
    document = yaml.safe_load((ROOT / "docs" / "asyncapi.yaml").read_text())
    schemas = npm_package("@asyncapi/specs") / "schemas"
    schema = json.loads((schemas / f"{document['asyncapi']}-without-$id.json").read_text())
    jsonschema.Draft7Validator(schema).validate(document)

    def targets(node):
        if isinstance(node, dict) and "$ref" in node:
            yield node["$ref"]
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from targets(child)

    for target in targets(document):
        node = document
        for name in target.split("/")[1:]:
            assert name in node, target
            node = node[name]
