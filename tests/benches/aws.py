"""State in S3 beside state in SQLite, and the plan of one queue beside OpenTofu's AWS provider."""

import base64
import json
import os
import statistics
from pathlib import Path

import servers
import stacks
from measuring import Bench, apply_afresh, serving
from report import Row, Target, seconds_text
from servers import Variables
from stacks import Files, Work
from tools import CAISSON, OPENTOFU, Tool, write_mirror_settings

STATE_RESOURCES = 1_000
BUCKET = "bench"
# It takes 1.3 GB, so it is installed only for the group that needs it.
AWS_PROVIDER = "terraform-provider-aws=6.46.0"
AWS_PEER = servers.CACHE / "aws-provider"
# The stand-in takes any key id with this secret, and moto takes any keys at all.
TEST_KEYS = {"AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "standin-secret"}
REGION = "eu-west-1"


def create_bucket(minio: Variables) -> None:
    login = f"{minio['TEST_MINIO_KEY']}:{minio['TEST_MINIO_SECRET']}"
    signed = ["--aws-sigv4", "aws:amz:us-east-1:s3", "-u", login, "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
    servers.run("curl", "-fsS", "--noproxy", "*", *signed, "-X", "PUT", f"{minio['TEST_MINIO_URL']}/{BUCKET}")


def compare_stores(bench: Bench, minio: Variables, shape: str, work: Work, target: Target | None) -> Row:
    """The two stores take turns, so that a change in the machine's load slows both alike."""
    on_sqlite = bench.tools[CAISSON].with_variables(CAISSON_KEY=base64.b64encode(os.urandom(32)).decode())
    login = {"AWS_ACCESS_KEY_ID": minio["TEST_MINIO_KEY"], "AWS_SECRET_ACCESS_KEY": minio["TEST_MINIO_SECRET"]}
    folder = bench.prepare(on_sqlite, f"state-{shape}", work.inputs)
    sqlite_times: list[float] = []
    s3_times: list[float] = []
    while len(s3_times) < bench.most_runs and sum(s3_times) <= bench.seconds_per_figure:
        sqlite_times.append(apply_afresh(on_sqlite, folder, work))
        location = f"s3://{BUCKET}/{shape}-{len(s3_times)}?endpoint={minio['TEST_MINIO_URL']}"
        on_s3 = on_sqlite.with_variables(CAISSON_STATE=location, **login)
        s3_times.append(apply_afresh(on_s3, folder, work))
        # This plan is empty only if the bucket has every record.
        on_s3.plan(folder)
    sqlite, s3 = statistics.median(sqlite_times), statistics.median(s3_times)
    title = f"Apply, {shape}, {STATE_RESOURCES:,} files: state in SQLite / S3"
    return Row(title, {CAISSON: f"{seconds_text(sqlite)} / {seconds_text(s3)}"}, s3 / sqlite, "× as long", target)


def measure_s3_state(bench: Bench) -> list[Row]:
    with serving(bench, "minio") as minio:
        create_bucket(minio)
        return [
            compare_stores(bench, minio, "flat", stacks.flat(STATE_RESOURCES), Target(3, 2)),
            # This is the worst case, since no two commits can share a request.
            compare_stores(bench, minio, "chain", stacks.chain(STATE_RESOURCES), None),
        ]


def queue(url: str, visibility_seconds: int) -> Files:
    reads = [{"method": "POST", "header": {"X-Amz-Target": target}} for target in ("*.GetResource", "*.ListResources")]
    driver = {
        "allow": {"http": [url], "httpRead": reads},
        "credentials": [{"aws": {"region": REGION, "endpoint": url}}],
    }
    resource = {"type": "aws.SQS.Queue", "config": {"QueueName": "jobs", "VisibilityTimeout": visibility_seconds}}
    return {"caisson.yaml": json.dumps({"name": "bench", "drivers": {"aws": driver}, "resources": {"jobs": resource}})}


def peer_queue(url: str, visibility_seconds: int) -> Files:
    settings = {
        "region": REGION,
        "skip_metadata_api_check": True,
        "skip_credentials_validation": True,
        "skip_requesting_account_id": True,
        "endpoints": {service: url for service in ("sqs", "sts", "iam")},
    }
    body: dict[str, object] = {"name": "jobs", "visibility_timeout_seconds": visibility_seconds}
    return stacks.peer_inputs("aws", settings, "aws_sqs_queue", 1, body)


def install_provider(folder: Path) -> None:
    servers.create_conda_environment(folder, [AWS_PROVIDER])
    write_mirror_settings(folder)


def time_and_peak(bench: Bench, tool: Tool, applied: Files, changed: Files) -> tuple[float, float]:
    """Gives the seconds and the MiB of an empty plan. Of a peer, only its largest process counts."""
    folder, peak_file = bench.prepare(tool, "queue", applied), bench.scratch / "peak"
    tool.apply(folder)
    # This run is not timed, so it also fills whatever cache the apply left cold.
    tool.with_variables(PEAK_FILE=str(peak_file)).plan(folder)
    seconds = bench.median(lambda: tool.plan(folder))
    # An empty plan proves nothing unless the same plan would have seen a change.
    stacks.write_files(folder, changed)
    tool.plan(folder, finds_changes=True)
    return seconds, int(peak_file.read_text()) / 1024


def measure_queue(bench: Bench) -> list[Row]:
    servers.install_once(AWS_PEER.name, install_provider, AWS_PROVIDER)
    figures = {}
    with serving(bench, "cloudcontrol") as server:
        url = server["TEST_CLOUD_CONTROL_URL"]
        caisson = bench.tools[CAISSON].with_variables(**TEST_KEYS)
        figures[CAISSON] = time_and_peak(bench, caisson, queue(url, 60), queue(url, 90))
    with serving(bench, "moto") as server:
        url = server["TEST_MOTO_URL"]
        # Without AWS_ENDPOINT_URL, a service that the provider's block leaves out would go to AWS.
        settings = str(AWS_PEER / "offline.tfrc")
        tofu = bench.tools[OPENTOFU].with_variables(TF_CLI_CONFIG_FILE=settings, AWS_ENDPOINT_URL=url, **TEST_KEYS)
        figures[OPENTOFU] = time_and_peak(bench, tofu, peer_queue(url, 60), peer_queue(url, 90))

    times = {name: seconds_text(seconds) for name, (seconds, _) in figures.items()}
    peaks = {name: f"{mib:.0f} MiB" for name, (_, mib) in figures.items()}
    seconds, mib = figures[CAISSON]
    return [
        Row("No-op plan, 1 SQS queue", times, seconds * 1000, " ms", Target(100, 50)),
        Row("Peak memory, 1 SQS queue", peaks, mib, " MiB", Target(60, 40)),
    ]
