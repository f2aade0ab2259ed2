"""What can be checked of the Swift client without an Apple system, and that the tests compile its guide."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CLIENT = sorted((ROOT / "Shared/BelfryClient").rglob("*.swift"))
PORTABLE = CLIENT + sorted((ROOT / "Shared/ParseCore").rglob("*.swift"))
DECLARATION = re.compile(r"\b(?:func|var|let|case|struct|class|enum|protocol|actor|typealias) (\w+)")


def code(text):
    """Swift without its comments, its strings, and what only Linux compiles."""
    text = re.sub(r"#if os\(Linux\).*?#(?:else|endif)", "", text, flags=re.DOTALL)
    return re.sub(r'""".*?"""|"(?:\\.|[^"\\\n])*"|//[^\n]*', "", text, flags=re.DOTALL)


@pytest.fixture(scope="module")
def newer_names():
    """The names that the toolchain's standard libraries declare for iOS 17.1 or later, and never for an earlier one."""
    info = json.loads(subprocess.run(["swiftc", "-print-target-info"], stdout=subprocess.PIPE, check=True).stdout)
    names = {True: set(), False: set()}
    for module in ("Swift", "_Concurrency", "_StringProcessing", "Observation", "Synchronization"):
        folder = Path(info["paths"]["runtimeResourcePath"], "linux", f"{module}.swiftmodule")
        # The indentation of the newer declaration that is being read, and whether its first line is still to come.
        newer_indent, is_attribute = None, False
        for line in next(folder.glob("*.private.swiftinterface")).read_text().splitlines():
            indent = len(line) - len(line.lstrip())
            version = re.match(r"\s*@available\(.*\biOS (\d+)(?:\.(\d+))?", line)
            if newer_indent is not None and indent <= newer_indent and not is_attribute:
                newer_indent = None
            if version and newer_indent is None and (int(version[1]), int(version[2] or 0)) > (17, 0):
                newer_indent, is_attribute = indent, True
            elif re.search(rf"{DECLARATION.pattern}|\b(?:extension|init|subscript)\b", line):
                is_attribute = False
            if re.search(r"\bpublic\b", line):
                names[newer_indent is not None].update(DECLARATION.findall(line)[:1])
    return names[True] - names[False]


def too_new(text, newer_names):
    return set(re.findall(r"\b[A-Z]\w*|(?<=\.)\w+", text)) & newer_names - set(DECLARATION.findall(text))


def test_the_check_finds_what_ios_17_lacks(newer_names):
    sample = "let a: Int128 = 1; let b = Mutex(text.utf8Span); let c = Duration.seconds(1)"
    assert too_new(sample, newer_names) == {"Int128", "Mutex", "utf8Span"}


def test_the_client_and_parse_core_use_no_name_that_ios_17_lacks(newer_names):
    """It goes by names, so it misses a newer overload of an older name. Foundation on Linux has no such dates."""
    text = "\n".join(code(file.read_text()) for file in PORTABLE)
    assert too_new(text, newer_names) == set()
    assert re.findall(r"isolated deinit|import Synchronization|import Glibc", text) == []


def test_the_client_keeps_parse_core_out_of_its_api():
    assert [file for file in CLIENT if re.search(r"^import ParseCore", file.read_text(), flags=re.MULTILINE)] == []


def test_every_public_symbol_is_documented():
    undocumented = [
        (file.name, match[2])
        for file in CLIENT
        for match in re.finditer(r"^(.*)\n(?:\s*@.*\n)*(?=(\s*public .*))", file.read_text(), flags=re.MULTILINE)
        if not match[1].strip().startswith(("///", "@"))
    ]
    assert undocumented == []


def test_the_tests_compile_every_example_of_the_guide():
    examples = re.findall(
        r"^```swift\n(.*?)^```", (ROOT / "docs/swift-client.md").read_text(), re.MULTILINE | re.DOTALL
    )
    compiled = "".join((ROOT / "Tests/Client/Guide.swift").read_text().split())
    assert examples
    assert [example for example in examples if "".join(example.split()) not in compiled] == []
