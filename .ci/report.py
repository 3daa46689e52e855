"""Print the outcome of `go test -json`, and fail if any test failed or was skipped, or if none ran."""

import json
import sys
from collections import Counter, defaultdict


def main(path: str) -> int:
    printed: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    counts: Counter[str] = Counter()
    with open(path) as events:
        for event in map(json.loads, events):
            action, package, test = event["Action"], event.get("Package", ""), event.get("Test", "")
            if action == "build-output":
                print(event["Output"], end="")
            elif action == "output":
                printed[package, test].append(event["Output"])
            elif action in ("pass", "fail", "skip"):
                lines = printed.pop((package, test), [])
                if test:
                    counts[action] += 1
                if action == "fail" or (action == "skip" and test):
                    print("".join(lines[-200:]), end="")
                elif not test:
                    print(lines[-1], end="")
    for lines in printed.values():  # Tests that never ended: a crash or a time-out.
        print("".join(lines[:200]), end="")
    print(f"{counts['pass']} passed, {counts['fail']} failed, {counts['skip']} skipped")
    return int(counts["fail"] > 0 or counts["skip"] > 0 or counts["pass"] == 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
