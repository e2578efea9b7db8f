"""No generated request gets a 500, or a reply that the document does not describe.

`.ci/checks/24-serve-fuzz` installs Schemathesis, and names its program in SCHEMATHESIS.
"""

import os
import subprocess

from tests.serve.served import serving_apart

# Most requests name an issue that exists, so that they get past the 404.
CONFIG = """
[dictionaries.issues]
values = ["t-a", "t-a.1", "t-b", "t-c"]

[parameters]
"path.id" = { dictionary = "issues", probability = 0.9 }
"query.root_id" = { dictionary = "issues", probability = 0.9 }
"""


def test_generated_requests_find_no_fault(bd, tmp_path):
    for name in "abc":
        bd.create(name, "--id", f"t-{name}", "-l", name)
    bd.create("Child", "--parent", "t-a", "--deps", "t-b")
    bd.run("bookbag", "submit", "t-b", "--output", "A patch")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    log = tmp_path / "log"

    with log.open("w") as file, serving_apart(bd, stderr=file) as (_, api):
        command = [
            os.environ["SCHEMATHESIS"],
            "run",
            f"{api.url}/v0/beadlog/openapi.json",
            f"--seed={os.environ.get('FUZZ_SEED', '17')}",
            f"--max-examples={os.environ.get('FUZZ_EXAMPLES', '30')}",
            "--phases=fuzzing",
            "--checks=not_a_server_error,content_type_conformance,response_schema_conformance",
            "--exclude-operation-id=watch_events",  # A stream has no end to wait for.
            "--generation-database=none",
            "--suppress-health-check=all",
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    lines = log.read_text().splitlines()
    assert done.returncode == 0, "\n".join([done.stdout, *(x for x in lines if "=error" in x)])
    assert sum("method=POST" in line and "status=200" in line for line in lines) > 20
    assert bd.json("verify")["ok"]
