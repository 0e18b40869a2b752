"""Turns the JSON report of a device's run of ptx_suite into tests/reference/gpu/ptx_suite.jsonl.

docs/results/conformance.md has the commands. A kernel that does not agree bit for bit has no
digest.
"""

import json
import sys


def main() -> None:
    results = [result for line in sys.stdin for result in json.loads(line)["results"]]
    if failed := [result["name"] for result in results if result["verdict"] != "passed"]:
        sys.exit(f"these did not pass: {failed}")
    for result in results:
        kernel = result["name"].removeprefix("launch of ").split(",")[0]
        print(json.dumps({"kernel": kernel, "digest": result.get("digest")}))


if __name__ == "__main__":
    main()
