"""The commands that the files in deploy/ start."""

import yaml

from tests.command import ROOT

DEPLOY = ROOT / "deploy"


def load(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def dask_job_pods():
    spec = load("kubernetes/job.yaml")["spec"]
    return {
        role: part["spec"]
        for role, part in (spec["cluster"]["spec"] | {"job": spec["job"]}).items()
    }


def compose_commands():
    services = load("compose.yaml")["services"]
    return {role: services[role]["command"] for role in ("scheduler", "worker", "job")}


def kubernetes_commands():
    return {role: pod["containers"][0]["args"] for role, pod in dask_job_pods().items()}


def cron_command():
    job = load("kubernetes/nightly.yaml")["spec"]["jobTemplate"]["spec"]
    return job["template"]["spec"]["containers"][0]["args"]
