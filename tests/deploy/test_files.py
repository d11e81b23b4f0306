"""deploy/ against its schemas. test_hosts.py runs the cluster commands that it holds."""

import re
import shlex
from importlib.metadata import distribution
from string import Template

import pytest
import yaml

from corpusvec.jobs import info
from corpusvec.jobs.cli import main
from tests.command import BIN, ROOT, execute
from tests.deploy.manifests import DEPLOY, dask_job_pods, load
from tests.needs import need_module, need_program

CRD = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds/daskjob.yaml"


def test_compose_follows_its_schema_and_publishes_no_port():
    need_module("check_jsonschema")
    schema = ("--builtin-schema", "vendor.compose-spec")
    execute(BIN / "check-jsonschema", *schema, DEPLOY / "compose.yaml")
    assert not any("ports" in service for service in load("compose.yaml")["services"].values())


def test_kubernetes_objects_follow_their_schemas(tmp_path):
    need_module("kubernetes_validate")
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": role}, "spec": spec}
        for role, spec in dask_job_pods().items()
    ]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([*pods, load("kubernetes/nightly.yaml")]))
    done = execute(BIN / "kubernetes-validate", "--strict", tmp_path / "all.yaml")
    assert done.stdout.count(" passed ") == 4


def test_the_dask_job_follows_the_operators_schema():
    need_module("dask_kubernetes")
    validator = need_module("jsonschema").Draft7Validator
    definition = yaml.safe_load(distribution("dask-kubernetes").locate_file(CRD).read_text())
    (version,) = definition["spec"]["versions"]
    check, job = validator(version["schema"]["openAPIV3Schema"]), load("kubernetes/job.yaml")
    check.validate(job)
    job["spec"]["cluster"]["spec"]["worker"]["replicas"] = "many"
    assert not check.is_valid(job)


def test_the_image_copies_what_exists_and_is_not_root():
    text = (DEPLOY / "Dockerfile").read_text()
    sources = [name for line in re.findall(r"^COPY (.*) \S+$", text, re.M) for name in line.split()]
    assert "pyproject.toml" in sources
    assert all((ROOT / name).exists() for name in sources)
    assert int(re.findall(r"^USER (\d+)$", text, re.M)[-1]) > 0


@pytest.fixture
def service():
    text = (DEPLOY / "systemd" / "corpusvec-nightly.service").read_text()
    return text.replace("/opt/corpusvec/bin", str(BIN))


def test_systemd_accepts_the_units(service, tmp_path):
    (tmp_path / "corpusvec-nightly.service").write_text(service)
    timer = tmp_path / "corpusvec-nightly.timer"
    timer.write_text((DEPLOY / "systemd" / timer.name).read_text())
    done = execute(need_program("systemd-analyze"), "verify", *tmp_path.iterdir())
    assert "corpusvec" not in done.stderr


def test_the_services_commands_update_a_store(service, news):
    for line in re.findall(r"^ExecStart=(.*)", service, re.M):
        words = shlex.split(Template(line).substitute(STORE="news.zarr", CORPUS="test.jsonl"))
        assert main(words[1:]) == 0
    assert info("news.zarr")["documents"] == 800
