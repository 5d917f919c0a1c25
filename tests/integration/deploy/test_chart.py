"""The Helm chart, rendered by Helm. Its pods are run in tests/acceptance/test_installed.py."""

import re
import tomllib
from functools import cache

import kubernetes_validate
import pytest
import yaml

from tests.support.deployment import ALERTS, CHART, EXAMPLES, ROOT, helm, pods_of, render
from tests.support.settings_page import SECRETS, variable
from worker.common.timeouts import DRAIN_SECONDS
from worker.intake.routing import load_routes
from worker.server.access import check_access
from worker.settings import Settings

CUSTOM_KINDS = {"ScaledObject", "TriggerAuthentication", "PodMonitor", "PrometheusRule"}
DESCRIPTION = yaml.safe_load((CHART / "Chart.yaml").read_text())

rendered = cache(render)


def container_of(pod):
    (container,) = pod["spec"]["containers"]
    return container


def values_of(pod):
    return {each["name"]: each.get("value") for each in container_of(pod)["env"]}


def selects(selector, pod):
    return selector.items() <= pod["metadata"]["labels"].items()


@pytest.mark.parametrize("example", EXAMPLES)
def test_helm_lint_has_nothing_to_say(example):
    assert not re.search("WARN|ERROR|Fail|Missing", helm("lint", example).stdout)


@pytest.mark.parametrize(("example", "version"), list(zip(EXAMPLES, ["oldest", "newest"], strict=True)))
def test_the_manifests_fit_kubernetes_schemas(example, version):
    oldest = re.search(r"\d+\.\d+", DESCRIPTION["kubeVersion"])[0]
    version = oldest if version == "oldest" else kubernetes_validate.utils.latest_version()
    built_in = [manifest for (kind, _), manifest in rendered(example).items() if kind not in CUSTOM_KINDS]
    for manifest in built_in:
        assert version.startswith(kubernetes_validate.validate(manifest, version, strict=True))
    assert {"Deployment", "Job", "NetworkPolicy", "PodDisruptionBudget"} <= {
        each["kind"] for each in built_in
    }


def test_the_chart_is_of_this_release():
    release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert DESCRIPTION["appVersion"] == release


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_pod_is_confined_and_its_mounts_exist(example):
    manifests = rendered(example)
    policy = manifests["NetworkPolicy", "thyrad"]["spec"]
    assert policy["policyTypes"] == ["Ingress", "Egress"]
    for pod in pods_of(manifests).values():
        spec, container = pod["spec"], container_of(pod)
        assert (
            spec["securityContext"]["runAsNonRoot"] and container["securityContext"]["readOnlyRootFilesystem"]
        )
        assert spec["automountServiceAccountToken"] is spec["enableServiceLinks"] is False
        assert selects(policy["podSelector"]["matchLabels"], pod)
        assert [each["name"] for each in container["volumeMounts"]] == [
            each["name"] for each in spec["volumes"]
        ]
        assert len(values_of(pod)) == len(container["env"]), "a variable is set twice"


@pytest.mark.parametrize("example", EXAMPLES)
def test_each_budget_service_and_deployment_selects_its_own_pods_alone(example):
    manifests = rendered(example)
    for (kind, name), manifest in manifests.items():
        if kind in {"Deployment", "PodDisruptionBudget", "Service"}:
            selector = manifest["spec"]["selector"]
            selector = selector.get("matchLabels", selector)
            selected = [owner for owner, pod in pods_of(manifests).items() if selects(selector, pod)]
            assert selected == ["thyrad-intake" if kind == "Service" else name]
        if kind == "Deployment":
            assert ("PodDisruptionBudget", name) in manifests


def test_every_secret_comes_by_reference_and_only_to_the_pods_that_need_it():
    manifests = rendered("gpu-s3")
    referred = {
        name: {
            each["name"] for each in container_of(pod)["env"] if "secretKeyRef" in each.get("valueFrom", {})
        }
        for name, pod in pods_of(manifests).items()
    }
    needed = {variable(name) for name in ("database_url", "broker_url", "s3_access_key", "s3_secret_key")}
    assert referred == {
        "thyrad-intake": SECRETS,
        "thyrad-worker-gpu": needed,
        "thyrad-migrate": {"THYRAD_DATABASE_URL"},
    }
    assert "Secret" not in {kind for kind, _ in manifests}


@pytest.mark.parametrize("example", EXAMPLES)
def test_intake_may_listen_beyond_loopback_and_has_time_to_drain(example):
    pod = pods_of(rendered(example))["thyrad-intake"]
    given = {name: values_of(pod).get(variable(name)) for name in Settings.model_fields}
    settings = Settings(**{name: value for name, value in given.items() if value}, http_token="x" * 16)
    assert settings.host.is_unspecified and settings.metrics_host.is_unspecified
    check_access(settings)
    pause = int(container_of(pod)["lifecycle"]["preStop"]["exec"]["command"][1])
    assert (
        pod["spec"]["terminationGracePeriodSeconds"]
        > pause + DRAIN_SECONDS + settings.delivery_timeout_seconds
    )


def test_the_routing_rules_and_the_alerts_arrive_whole(tmp_path):
    rules = rendered("cpu-volume")["ConfigMap", "thyrad-intake-routes"]["data"]["routes.toml"]
    (tmp_path / "routes.toml").write_text(rules)
    assert [rule.name for rule in load_routes(tmp_path / "routes.toml").rules] == ["emergency room"]
    assert rendered("gpu-s3")["PrometheusRule", "thyrad"]["spec"] == yaml.safe_load(ALERTS.read_text())


def test_a_list_of_no_peers_admits_nobody():
    manifests = render("cpu-volume", "networkPolicy.dicomFrom=[]")
    policies = [each["spec"] for (kind, _), each in manifests.items() if kind == "NetworkPolicy"]
    assert [policy.get("ingress") or None for policy in policies] == [None, None]


def test_the_hl7_port_exists_only_once_senders_are_named():
    assert ("Service", "thyrad-hl7") not in rendered("cpu-volume")
    peers = '[{"ipBlock": {"cidr": "10.0.0.7/32"}}]'
    manifests = render("cpu-volume", 'intake.hl7Senders=["RIS:H@10.0.0.7"]', f"networkPolicy.hl7From={peers}")
    (serve,) = manifests["Deployment", "thyrad-intake"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "THYRAD_HL7_SENDERS", "value": "RIS:H@10.0.0.7"} in serve["env"]
    assert {
        "name": manifests["Service", "thyrad-hl7"]["spec"]["ports"][0]["targetPort"],
        "containerPort": 2575,
    } in serve["ports"]
    assert manifests["NetworkPolicy", "thyrad-intake"]["spec"]["ingress"][-1]["ports"] == [{"port": 2575}]


def test_pools_differ_only_as_they_say_and_keda_alone_sizes_its_own():
    canary = '{"gpus": 2, "bundle": "/bundles/new.zip", "replicas": 0, "autoscaling": {"enabled": false}}'
    manifests = render("gpu-s3", f"workers.canary={canary}", "settings.THYRAD_RETENTION_FREE_MB=2000000")
    usual, new = (manifests["Deployment", f"thyrad-worker-{pool}"]["spec"] for pool in ("gpu", "canary"))
    assert ("replicas" in usual, new["replicas"]) == (False, 0)
    assert [name for kind, name in manifests if kind == "ScaledObject"] == ["thyrad-worker-gpu"]
    assert manifests["ScaledObject", "thyrad-worker-gpu"]["spec"]["minReplicaCount"] == 0
    gpus = [container_of(each["template"])["resources"]["limits"]["nvidia.com/gpu"] for each in (usual, new)]
    assert gpus == [1, 2]
    assert values_of(new["template"])["THYRAD_BUNDLE"] == "/bundles/new.zip"
    assert values_of(new["template"])["THYRAD_RETENTION_FREE_MB"] == "2000000"


def test_kedas_fallback_has_the_metric_type_that_it_needs():
    scaling = rendered("gpu-s3")["ScaledObject", "thyrad-worker-gpu"]["spec"]
    assert scaling["fallback"]["replicas"] == 1
    assert [trigger["metricType"] for trigger in scaling["triggers"]] == ["AverageValue"]


def test_the_example_uses_a_maintained_ingress_and_tells_it_that_intake_speaks_tls():
    manifests = rendered("gpu-s3")
    assert "nginx" not in str(manifests)
    assert "https" in manifests["Service", "thyrad-http"]["metadata"]["annotations"].values()


def test_engines_are_kept_on_the_spools_claim_unless_told_otherwise():
    pod = pods_of(rendered("cpu-volume"))["thyrad-worker-cpu"]
    assert values_of(pod)["THYRAD_CACHE"] == "/var/lib/thyrad/cache"
    pod = pods_of(render("cpu-volume", 'workers.cpu.engineCache={"claim": "engines"}'))["thyrad-worker-cpu"]
    assert "THYRAD_CACHE" not in values_of(pod)
    assert {"name": "cache", "persistentVolumeClaim": {"claimName": "engines"}} in pod["spec"]["volumes"]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ('secret=""', "Set `secret`"),
        ('spool.claim="both"', "one of spool.claim and spool.s3"),
        ("intake.callers=[]", "intake.callers"),
        ("networkPolicy.backends=[]", "networkPolicy.backends"),
        ('bundles.claim=""', "bundles.claim"),
        ("workers.gpu.enabled=false", "nothing would be analysed"),
        ("workers.gpu.replica=2", "replica"),
        ('settings.THYRAD_HTTP_TOKEN="in-plain-sight-of-all"', "THYRAD_HTTP_TOKEN"),
        ("settings.THYRAD_QUITE_SECONDS=5", "THYRAD_QUITE_SECONDS"),
    ],
)
def test_values_that_could_not_work_are_refused_by_name(change, named):
    refusal = helm("template", "gpu-s3", change, check=False)
    assert refusal.returncode and named in refusal.stderr
