"""Starts the servers that stand in for AWS."""

import secrets

from launch.installation import AWS_PYTHON, AWS_TESTS, CACHE, conda
from launch.server import Server, Variables, answers, reserve_port


def start_minio(server: Server) -> Variables:
    address, key, secret = f"127.0.0.1:{reserve_port()}", "tester", secrets.token_hex(20)
    server.variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    server.variables |= {"MINIO_ROOT_USER": key, "MINIO_ROOT_PASSWORD": secret}
    # It also takes a bucket's name from a Host header under this domain.
    server.variables["MINIO_DOMAIN"] = "s3.test"
    command = ["server", "data", "--address", address, "--certs-dir", "certs"]
    server.serve(conda("minio"), *command, ready=lambda: answers(f"http://{address}/minio/health/cluster"))
    return {"TEST_MINIO_URL": f"http://{address}", "TEST_MINIO_KEY": key, "TEST_MINIO_SECRET": secret}


def start_ministack(server: Server) -> Variables:
    port = reserve_port()
    url = f"http://127.0.0.1:{port}"
    server.variables |= {"BIND_HOST": "127.0.0.1", "GATEWAY_PORT": str(port), "AWS_EC2_METADATA_DISABLED": "true"}
    server.variables |= {"SFTP_ENABLED": "0", "IOT_MTLS_ENABLED": "0"}
    # A socket that does not exist keeps it away from a real Docker engine.
    server.variables["DOCKER_HOST"] = f"unix://{server.folder}/none.sock"
    server.serve(CACHE / "ministack/bin/ministack", ready=lambda: answers(f"{url}/_ministack/health"))
    return {"TEST_MINISTACK_URL": url}


def start_moto(server: Server) -> Variables:
    port = str(reserve_port())
    url = f"http://127.0.0.1:{port}"
    server.variables |= {"AWS_EC2_METADATA_DISABLED": "true", "DOCKER_HOST": f"unix://{server.folder}/none.sock"}
    # By default a certificate is issued only after a minute.
    server.variables["MOTO_ACM_VALIDATION_WAIT"] = "2"
    command = ["-m", "moto.server", "--host", "127.0.0.1", "--port", port]
    server.serve(AWS_PYTHON, *command, ready=lambda: answers(f"{url}/moto-api/data.json"))
    return {"TEST_MOTO_URL": url, "TEST_AWS_PYTHON": str(AWS_PYTHON)}


def start_cloud_control(server: Server) -> Variables:
    port = str(reserve_port())
    url = f"http://127.0.0.1:{port}"
    server.variables["PYTHONPATH"] = str(AWS_TESTS)
    server.serve(AWS_PYTHON, "-m", "standin", "--port", port, ready=lambda: answers(f"{url}/_control/health"))
    return {"TEST_CLOUD_CONTROL_URL": url, "TEST_AWS_PYTHON": str(AWS_PYTHON)}
