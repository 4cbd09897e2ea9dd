"""The deployment files as data, and a service's pages."""

import json
import os
import urllib.error
import urllib.request

import yaml

from tests.deploy.image import run
from tests.support.needs import need, program
from tests.support.paths import ROOT

DEPLOY = ROOT / "deploy"
SCHEMAS = ROOT / ".cache" / "schemas"


def compose(**variables):
    """As Docker Compose reads it, whatever a .env beside it says."""
    command = [program("docker-compose"), "--env-file", os.devnull, "config", "--format", "json"]
    done = run(command, cwd=ROOT, env=os.environ | variables)
    assert done.stderr == ""
    return json.loads(done.stdout.replace("$$", "$"))


def manifests(kind=None):
    paths = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
    found = [manifest for path in paths for manifest in yaml.safe_load_all(path.read_text())]
    return [manifest for manifest in found if kind in (None, manifest["kind"])]


def queries():
    """Every PromQL expression of the alerts and the dashboard."""
    (group,) = yaml.safe_load((DEPLOY / "prometheus" / "alerts.yml").read_text())["groups"]
    panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
    users = group["rules"] + [target for panel in panels for target in panel["targets"]]
    return [user["expr"].replace("$__rate_interval", "1m") for user in users]


def npm_package(name):
    path = SCHEMAS / "node_modules" / name
    need(path.exists(), f"needs its schemas: npm install --prefix .cache/schemas {name}")
    return path


def get(port, path, headers=None, body=None):
    """The status and the text; the status is None while nothing listens."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", body, headers or {})
    try:
        with direct.open(request, timeout=30) as page:
            return page.status, page.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError:
        return None, ""
