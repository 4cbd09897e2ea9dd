"""Each service as docker-compose.yml and the manifests run it, on the Kafka that the former describes.

Host names and ports are the only things changed, since these containers all share one network.
"""

import json
import os
import re
import runpy
from contextlib import ExitStack

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import streamclf
from tests.deploy.files import compose, get, manifests, queries
from tests.deploy.image import built, run
from tests.support import kafka, samples
from tests.support.needs import need, program
from tests.support.news import news
from tests.support.paths import ROOT
from tests.support.ports import free_ports
from tests.support.process import Process
from tests.support.topics import until

pytestmark = pytest.mark.slow

COMPILED_LATE = "compiled a kernel"
ALL_RECIPES = """
import streamclf
from streamclf.learning.recipes.loader import recipe_names
words = list(map(chr, range(20000, 20020)))
texts = [f"{word} {n} 新闻 ཚིག་ " * (1 + 60 * (n % 2)) for n in range(8) for word in words]
for recipe in recipe_names():
    streamclf.train(texts, [text[0] for text in texts], recipe=recipe).save("/tmp/model")
    model = streamclf.Model.load("/tmp/model")
    model.classify([*texts, "", "unheard of"], memory=False), model.explain(texts[-1]), model.knows(texts)
    print(recipe)
"""


def moved(text, ports):
    return re.sub(rf"\b({'|'.join(map(str, ports))})\b", lambda found: str(ports[int(found[1])]), text)


@pytest.fixture(scope="module")
def compose_kafka(tmp_path_factory):
    """Set up by the class that the apache/kafka image runs. Yields where each of its ports went."""
    need(not kafka.missing(), f"needs Apache Kafka: {kafka.missing()}")
    service, folder = compose()["services"]["kafka"], tmp_path_factory.mktemp("compose-kafka")
    ports = dict(zip((9092, 19092, 9093), free_ports(3), strict=True))
    variables = {
        name: re.sub("://(kafka)?:", "://127.0.0.1:", moved(value, ports))
        for name, value in service["environment"].items()
    } | {"KAFKA_LOG_DIRS": str(folder / "data")}
    script = runpy.run_path(str(ROOT / "scripts" / "kafka"))
    script["fetch"](args := script["arguments"]([]))
    folders = {name: folder / name for name in ("default", "mounted", "final")}
    for path in folders.values():
        path.mkdir()
    for name in ("server.properties", "log4j2.yaml", "tools-log4j2.yaml"):
        (folders["default"] / name).touch()
    flags = [f"--{name}-configs-dir={path}" for name, path in folders.items()]
    run(script["java"](args, "kafka.docker.KafkaDockerWrapper", "setup", *flags), env=os.environ | variables)
    with Process(
        script["java"](args, "kafka.Kafka", folder / "final" / "server.properties"), folder / "log"
    ) as node:
        until(lambda: node.check_alive() or kafka.STARTED.search(node.log.read_bytes()), "Kafka", seconds=180)
        run([moved(word, ports) for word in service["healthcheck"]["test"][1:]])
        yield ports


def from_compose(image):
    services = compose()["services"]
    for name in ("worker", "worker", "trainer", "console", "serve"):
        service = services[name]
        command = [*(service.get("entrypoint") or image.entrypoint), *service["command"]]
        yield name, command, service["environment"], service["healthcheck"]["test"][1:]


def from_kubernetes(image):
    maps = {found["metadata"]["name"]: found["data"] for found in manifests("ConfigMap")}
    for deployment in manifests("Deployment"):
        template = deployment["spec"]["template"]
        (container,) = template["spec"]["containers"]
        variables = {}
        for source in container["envFrom"]:
            if not source.get("secretRef", {}).get("optional"):
                variables |= maps[source["configMapRef"]["name"]]
        for given in container.get("env", []):
            secret = given.get("valueFrom", {}).get("secretKeyRef", {})
            variables[given["name"]] = given.get("value", "another" if secret.get("optional") else "a-secret")
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        pages = [container[f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")]
        urls = [f"http://127.0.0.1:{ports[page['port']]}{page['path']}" for page in pages]
        urls.append(f"http://127.0.0.1:{template['metadata']['annotations']['prometheus.io/port']}/metrics")
        probe = ["python", "-c", f"import urllib.request as r; list(map(r.urlopen, {urls}))"]
        yield container["name"], [*image.entrypoint, *container["args"]], variables, probe


@pytest.mark.parametrize("platform", [from_compose, from_kubernetes])
def test_the_services_run_as_deployed(platform, compose_kafka, tmp_path):
    image, promtool, running = built(), program("promtool"), []
    with ExitStack() as stack, streamclf.Client(f"127.0.0.1:{compose_kafka[9092]}") as client:
        for name, command, variables, probe in platform(image):
            ports = dict(zip((8000, 8080, 8081), free_ports(3), strict=True))
            variables = {key: moved(value, ports) for key, value in (image.variables | variables).items()}
            variables["STREAMCLF_BROKERS"] = f"127.0.0.1:{compose_kafka[19092]}"
            service = stack.enter_context(image.start(command, variables, tmp_path / f"{len(running)}.log"))
            stack.callback(lambda service=service: print(service.said()))
            service.name, service.port = name, ports[{"console": 8080, "serve": 8081}.get(name, 8000)]
            service.probe = [moved(word, ports) for word in probe]
            running.append(service)

        def wait(condition, what):
            return until(lambda: any(it.check_alive() for it in running) or condition(), what, 180, 0.3)

        client.rules.set([streamclf.Rule("法务", "律师函")])
        client.teach(news(30))
        text = "足球联赛决赛，主场球队进球夺得冠军"
        ids = {client.send(document) for document in (text, samples.docx(text), samples.pdf(text))}
        wait(lambda: all(get(it.port, "/readyz")[0] == 200 for it in running), "readiness")
        wait(lambda: ids <= {it.id for it in client.results(timeout=0.5) if it.label == "体育"}, "results")

        scraped = []
        for service in running:
            image.run(service.probe)
            process = psutil.Process(service.popen.pid)
            assert process.uids().effective != 0
            # An orchestrator's probes come from outside the container.
            listening = [it.laddr for it in process.net_connections() if it.status == psutil.CONN_LISTEN]
            assert listening == [("0.0.0.0", service.port)]
            _, page = get(service.port, "/metrics")
            run([promtool, "check", "metrics"], input=page)
            scraped += [
                sample for family in text_string_to_metric_families(page) for sample in family.samples
            ]
        assert_queries_match(scraped)

        (console,) = (service for service in running if service.name == "console")
        token = (console.tmp / "token").read_text().strip() if platform is from_compose else "a-secret"
        assert get(console.port, "/api/state")[0] == 401
        assert get(console.port, "/api/state", {"Authorization": f"Bearer {token}"})[0] == 200
        assert get(console.port, "/")[0] == 200

        (serve,) = (service for service in running if service.name == "serve")
        own = (serve.tmp / "token").read_text().strip() if platform is from_compose else "a-secret"
        assert get(serve.port, "/classify", body=text.encode())[0] == 401
        headers = {"Authorization": f"Bearer {own}", "Host": "streamclf-serve:8081"}
        for body, label in ((text.encode(), "体育"), (samples.pdf("律师函"), "法务")):
            assert json.loads(get(serve.port, "/classify", headers, body)[1])["label"] == label

        for service in running:
            assert service.terminate() == 0
            assert all(json.loads(line)["service"] == service.name for line in service.said().splitlines())
            assert (
                token not in service.said()
                and own not in service.said()
                and COMPILED_LATE not in service.said()
            )


def assert_queries_match(scraped):
    """Every metric, label and label value that the alerts and the dashboard use."""
    assert len(queries()) > 20
    for query in queries():
        selectors = re.findall(r"\b((?:streamclf|process)_\w+)(?:\{(.*?)\})?", query)
        assert selectors, query
        labels = {"job", "instance"}
        for name, matchers in selectors:
            wanted = set(re.findall(r'(\w+)="(.*?)"', matchers))
            series = [it for it in scraped if it.name == name and wanted <= set(it.labels.items())]
            assert series, f"nothing serves {name}{wanted or ''}"
            labels |= set(series[0].labels)
        grouped = {name for names in re.findall(r"\bby \((.*?)\)", query) for name in names.split(", ")}
        assert grouped <= labels, query


def test_no_recipe_compiles_anything_in_the_image():
    done = built().run(["python", "-c", ALL_RECIPES])
    assert len(done.stdout.split()) >= 7
    assert COMPILED_LATE not in done.stderr


def test_the_kernels_do_not_depend_on_the_processor_that_built_them():
    script = "from numba.core.registry import cpu_target\n"
    script += "print(*cpu_target.target_context.codegen().magic_tuple()[1:])"
    assert built().run(["python", "-c", script]).stdout.split() in (["x86-64-v3"], ["generic"])


def test_the_image_says_so_when_it_has_to_compile():
    script = "import streamclf; streamclf.train(['a b', 'c d'], ['x', 'y'])"
    stop_at_first = "import logging, os; logging.lastResort.flush = lambda: os._exit(0)"
    done = built().run(["python", "-c", f"{stop_at_first}; {script}"], {"NUMBA_BOUNDSCHECK": "1"})
    assert COMPILED_LATE in done.stderr


def test_the_images_user_cannot_change_the_install():
    script = "import os, streamclf; print(streamclf.__file__, os.access(streamclf.__path__[0], os.W_OK))"
    assert built().run(["python", "-c", script]).stdout == f"{built().packages}/streamclf/__init__.py False\n"
