#!/usr/bin/env python3
"""Runs black-box conformance cases against a server that speaks the Parse REST API."""

from __future__ import annotations

import argparse
import runpy
import sys
import textwrap
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path

sys.dont_write_bytecode = True

from harness import Context, Failure, Target  # noqa: E402

Case = Callable[[Context], None]


def discover(directory: Path) -> Iterator[tuple[str, Case]]:
    """Yields every `case_*` function of every file, named `file.function`."""
    for file in sorted(directory.glob("*.py")):
        for name, value in runpy.run_path(str(file)).items():
            if name.startswith("case_"):
                yield f"{file.stem}.{name.removeprefix('case_')}", value


def is_named_by(skip: str, name: str) -> bool:
    return name.startswith(skip) if skip.endswith(".") else name == skip


def problem_with(case: Case, target: Target) -> str | None:
    context = Context(target)
    try:
        with context.cleanups:
            case(context)
    except Failure as failure:
        return str(failure)
    except Exception:
        return traceback.format_exc().rstrip()
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True, help="mount point, e.g. http://127.0.0.1:1337/parse")
    parser.add_argument("--app-id", required=True)
    parser.add_argument("--master-key", required=True)
    parser.add_argument("--read-only-key", required=True)
    parser.add_argument("-k", dest="filter", default="", help="only cases whose name contains this")
    parser.add_argument(
        "--skip", action="append", default=[], metavar="NAME", help="leave out `file.case`, or all of `file.`"
    )
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent / "cases", metavar="DIR")
    args = parser.parse_args()

    target = Target(args.url.rstrip("/"), args.app_id, args.master_key, args.read_only_key)
    known = list(discover(args.cases))
    for skip in args.skip:
        if not any(is_named_by(skip, name) for name, _ in known):
            parser.error(f"--skip {skip}: no such case or file")
    selected = [(name, case) for name, case in known if args.filter in name]
    cases = [(name, case) for name, case in selected if not any(is_named_by(skip, name) for skip in args.skip)]
    if not cases:
        print("no case selected")
    failed = 0
    for name, case in cases:
        problem = problem_with(case, target)
        if problem is None:
            print(f"ok   {name}", flush=True)
        else:
            failed += 1
            print(f"FAIL {name}\n{textwrap.indent(problem, '     ')}", flush=True)
    skipped = len(selected) - len(cases)
    print(f"{len(cases) - failed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else ""))
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
