#!/usr/bin/env python3
"""Times `lane lsp` over the protocol: from an edit to its diagnostics, and the hover and completion that follow.

The baseline is a cold `lane check` of the same program, in the same run. Every answer is checked. Linux only.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = Any
# A binding at the top level of a function, outside any loop.
BINDING = re.compile(r"    (?:replay |exact )?(\w+) := (?!iterate)")


class Client:
    def __init__(self, binary: str) -> None:
        self.server = subprocess.Popen([binary, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.requests = 0
        self.request("initialize", {"capabilities": {}})
        self.send({"method": "initialized", "params": {}})

    def send(self, message: Json) -> None:
        assert self.server.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.server.stdin.flush()

    def wait_for(self, is_wanted: Callable[[Json], bool]) -> Json:
        assert self.server.stdout
        while header := self.server.stdout.readline():
            self.server.stdout.readline()
            message = json.loads(self.server.stdout.read(int(header.split(b":")[1])))
            if is_wanted(message):
                return message
        sys.exit("the server ended")

    def request(self, method: str, params: Json) -> Json:
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": params})
        return self.wait_for(lambda message: message.get("id") == self.requests and "method" not in message)["result"]

    def errors_after(self, method: str, params: Json) -> int:
        self.send({"method": method, "params": params})
        version = params["textDocument"]["version"]
        published = self.wait_for(lambda message: message.get("params", {}).get("version") == version)
        return sum(diagnostic["severity"] == 1 for diagnostic in published["params"]["diagnostics"])

    def peak_mebibytes(self) -> int:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) >> 10

    def close(self) -> None:
        self.request("shutdown", None)
        self.send({"method": "exit"})
        self.server.wait()


def timed(times: list[float], work: Callable[[], Json]) -> Json:
    start = time.perf_counter()
    answer = work()
    times.append((time.perf_counter() - start) * 1e3)
    return answer


def session(binary: str, path: Path, edits: int, pause: float) -> tuple[dict[str, list[float]], int]:
    """Extends bindings all over the file, most of them in leaves. Each is broken by one edit and mended by the next."""
    lines, uri, client = path.read_text().splitlines(), path.as_uri(), Client(binary)
    times: dict[str, list[float]] = {"open": [], "edit": [], "hover": [], "completion": []}
    opened = {"textDocument": {"uri": uri, "languageId": "lane", "version": 0, "text": path.read_text()}}
    assert timed(times["open"], lambda: client.errors_after("textDocument/didOpen", opened)) == 0
    bindings = [(number, found) for number, line in enumerate(lines) if (found := BINDING.match(line))]
    draw = random.Random(1)
    for version in range(1, edits + 1):
        is_breaking = version % 2 == 1
        if is_breaking:
            number, found = draw.choice(bindings)
        end = {"line": number, "character": len(lines[number])}
        typed = " +" if is_breaking else f" {version}e-9"
        lines[number] += typed
        change = {"range": {"start": end, "end": end}, "text": typed}
        changed = {"textDocument": {"uri": uri, "version": version}, "contentChanges": [change]}
        errors = timed(times["edit"], lambda: client.errors_after("textDocument/didChange", changed))
        assert errors == int(is_breaking), f"{errors} errors after typing on line {number + 1}"

        column = len(lines[number]) if is_breaking else found.start(1)
        place = {"textDocument": {"uri": uri}, "position": {"line": number, "character": column}}
        if is_breaking:
            answer = timed(times["completion"], lambda: client.request("textDocument/completion", place))
            assert answer["items"] if isinstance(answer, dict) else answer
        else:
            answer = timed(times["hover"], lambda: client.request("textDocument/hover", place))
            assert f" {found[1]} " in json.dumps(answer["contents"])
        time.sleep(pause)
    memory = client.peak_mebibytes()
    client.close()
    return times, memory


# Each kind of edit rewrites the line of one binding, if it matches. The last adds a demand that fails.
CONTRACT_EDITS = {
    "order": (r"^(    \w+ := .*\bsum\(\w+)\)", r"\1, order: tree)"),
    "line": (r"^    (\w+) := (?!iterate).*", r"\g<0>\n    _doubled := \1 * 2"),
    "demand": (r"^    (\w+ := (?!iterate))", r"    replay \1"),
    "failure": (r"^    (\w+) := sum\(.*", r"\g<0>\n    exact _probe := \1 * 2"),
}


def contract_session(binary: str, path: Path, kind: str, edits: int, pause: float) -> tuple[list[float], int]:
    """Makes edits of one kind all over the file, and takes each back. Also counts those that gave an error."""
    lines, uri, client = path.read_text().splitlines(), path.as_uri(), Client(binary)
    opened = {"textDocument": {"uri": uri, "languageId": "lane", "version": 0, "text": path.read_text()}}
    assert client.errors_after("textDocument/didOpen", opened) == 0
    pattern, replacement = CONTRACT_EDITS[kind]
    numbers = [number for number, line in enumerate(lines) if re.match(pattern, line)]
    draw, times, failures = random.Random(1), list[float](), 0

    def replace(number: int, old: str, new: str) -> int:
        whole_lines = {"start": {"line": number, "character": 0}, "end": {"line": number + old.count("\n") + 1, "character": 0}}
        change = {"range": whole_lines, "text": new + "\n"}
        changed = {"textDocument": {"uri": uri, "version": len(times) + 1}, "contentChanges": [change]}
        time.sleep(pause)
        return timed(times, lambda: client.errors_after("textDocument/didChange", changed))

    for _ in range(edits // 2):
        number = draw.choice(numbers)
        edited = re.sub(pattern, replacement, lines[number])
        errors = replace(number, lines[number], edited)
        failures += errors > 0
        # A cold check takes as long as many edits, so only the first edits are held to one.
        if len(times) < 4:
            copy = path.with_name("edited.lane")
            copy.write_text("\n".join([*lines[:number], edited, *lines[number + 1 :]]))
            assert subprocess.run([binary, "check", copy], capture_output=True, check=False).returncode == (errors > 0)
        assert replace(number, edited, lines[number]) == 0
    client.close()
    return times, failures


def percentile(times: list[float], share: float) -> str:
    return f"{sorted(times)[int(share * (len(times) - 1))]:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("generator", nargs="?", type=Path, default=Path(__file__).with_name("shapes.py"))
    parser.add_argument("--shape", default="functions", help="an accepted shape of the generator")
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--edits", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.03, help="seconds between keystrokes")
    parser.add_argument("--kinds", nargs="+", default=[], choices=CONTRACT_EDITS, help="more kinds of edit to time")
    arguments = parser.parse_args()
    kind_rows = []
    print("| lines | cold check | open | edit p50 | edit p95 | cold / edit p95 | hover p95 | completion p95 | peak MiB |")
    print("|--:" * 9 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.lines:
            path, cold = Path(folder) / f"{size}.lane", list[float]()
            path.write_bytes(subprocess.check_output([sys.executable, arguments.generator, arguments.shape, str(size)]))
            for _ in range(3):
                timed(cold, lambda: subprocess.run([arguments.binary, "check", path], check=True, capture_output=True))
            times, memory = session(arguments.binary, path, arguments.edits, arguments.pause)
            edit = [percentile(times["edit"], share) for share in (0.5, 0.95)]
            cells = [f"{size:,}", f"{min(cold):.0f}", f"{times['open'][0]:.0f}", *edit, f"{min(cold) / float(edit[1]):.1f}"]
            cells += [percentile(times["hover"], 0.95), percentile(times["completion"], 0.95), str(memory)]
            print(f"| {' | '.join(cells)} |", flush=True)
            for kind in arguments.kinds:
                taken, failures = contract_session(arguments.binary, path, kind, arguments.edits, arguments.pause)
                edit = [percentile(taken, share) for share in (0.5, 0.95)]
                cells = [f"{size:,}", kind, f"{failures} of {len(taken)}", *edit, f"{min(cold) / float(edit[1]):.1f}"]
                kind_rows.append(f"| {' | '.join(cells)} |")
    if kind_rows:
        print("\n| lines | edit | with an error | edit p50 | edit p95 | cold / edit p95 |")
        print("|--:|---" + "|--:" * 4 + "|", *kind_rows, sep="\n")


if __name__ == "__main__":
    main()
