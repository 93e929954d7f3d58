"""Starts a Kubernetes API server, with its store and its controllers."""

import json
import secrets
from collections.abc import Callable
from pathlib import Path

from launch.installation import conda, run
from launch.server import Server, Variables, answers, reserve_port


def start_etcd(server: Server) -> str:
    clients, peers = (f"http://127.0.0.1:{reserve_port()}" for _ in range(2))
    server.serve(
        conda("etcd"),
        "--data-dir=etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
        ready=lambda: answers(f"{clients}/health"),
    )
    return clients


CONTROLLERS = [
    "clusterrole-aggregation",
    "deployment",
    "garbagecollector",
    "job",
    "namespace",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "resourcequota",
    "serviceaccount",
    "statefulset",
]


def start_controllers(server: Server, kubeconfig: Path, ready: Callable[[], bool]) -> None:
    """There is no scheduler and no kubelet, so pods are made but stay Pending."""
    server.serve(
        conda("kube-controller-manager"),
        f"--kubeconfig={kubeconfig}",
        f"--controllers={','.join(CONTROLLERS)}",
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        "--secure-port=0",
        ready=ready,
    )


def start_kubernetes(server: Server) -> Variables:
    port, token = reserve_port(), secrets.token_hex(16)
    url, ca = f"https://127.0.0.1:{port}", server.folder / "ca.crt"
    server.certify_loopback()
    server.certify("client", "/O=system:masters/CN=certified", "extendedKeyUsage=clientAuth")
    run("openssl", "genrsa", "-out", server.folder / "accounts.key", "2048")
    server.write("tokens.csv", f"{token},admin,1,system:masters\n")
    server.serve(
        conda("kube-apiserver"),
        f"--etcd-servers={start_etcd(server)}",
        "--bind-address=127.0.0.1",
        f"--secure-port={port}",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--client-ca-file=ca.crt",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.0.0.0/24",
        f"--service-account-issuer={url}",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        "--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
        ready=lambda: answers(f"{url}/readyz", ca, token),
    )
    certificate, key = str(server.folder / "client.crt"), str(server.folder / "client.key")
    users = {"token": {"token": token}, "certificate": {"client-certificate": certificate, "client-key": key}}
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "token",
        "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": str(ca)}}],
        "users": [{"name": name, "user": user} for name, user in users.items()],
        "contexts": [{"name": name, "context": {"cluster": "test", "user": name}} for name in users],
    }
    kubeconfig_file = server.write("kubeconfig", json.dumps(kubeconfig))
    # The controllers have no port to ask. This account exists once they have begun to work.
    account = f"{url}/api/v1/namespaces/default/serviceaccounts/default"
    start_controllers(server, kubeconfig_file, ready=lambda: answers(account, ca, token))
    return {
        "TEST_KUBERNETES_URL": url,
        "TEST_KUBERNETES_TOKEN": token,
        "TEST_KUBERNETES_CA": str(ca),
        # It has two contexts, `token` and `certificate`.
        "TEST_KUBECONFIG": str(kubeconfig_file),
    }
