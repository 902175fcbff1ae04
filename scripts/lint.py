"""The body of scripts/lint, which installs the tools. Arguments: CACHE_DIR [FILE...]"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = "build/lint"
PUBLIC = "api/include/"
MAX_LINES = 600
UNITY_BATCH = 12  # As in CMakePresets.json.

# The folders whose private headers each layer may include. The first match decides.
LAYERS = {
    PUBLIC: (),
    "state/": ("state/",),
    "operators/": ("operators/",),
    "engine/": ("engine/", "state/"),
    "api/": ("api/", "engine/", "operators/", "state/"),
    "tools/": ("tools/", "api/", "engine/", "operators/", "state/"),
    "examples/starter/": ("topology.h",),  # It is copied out of the checkout.
    "examples/": ("examples/", "tests/support/"),
}


def capture(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def output_of(*command: str) -> str:
    result = capture(*command)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}lint: {' '.join(command)} failed")
    return result.stdout


@functools.cache
def content(file: str) -> str:
    return Path(file).read_text(errors="replace")


def includes(file: str) -> Iterator[tuple[int, bool, str]]:
    """Yields the line number of each #include, whether it is quoted, and what it names."""
    for number, line in enumerate(content(file).splitlines(), 1):
        if match := re.match(r'\s*#\s*include\s*(["<])([^">]+)', line):
            yield number, match[1] == '"', match[2]


def layout_faults(file: str) -> Iterator[str]:
    if (lines := content(file).count("\n")) > MAX_LINES:
        yield f"{file}: {lines} lines; split it into files of at most {MAX_LINES}"
    layer = next((folder for folder in LAYERS if file.startswith(folder)), None)
    if layer is None:
        return
    for number, quoted, name in includes(file):
        if layer == PUBLIC:
            if quoted or not re.fullmatch(r"weir/.+|[a-z_]+", name):
                yield f"{file}:{number}: {name} is neither a standard nor a public header"
        elif (quoted or Path(name).is_file()) and (
            ".." in name or not name.startswith(LAYERS[layer])
        ):
            allowed = ", ".join(LAYERS[layer])
            yield f"{file}:{number}: {layer} may include <weir/...> and {allowed} but not {name}"


def check_layout(files: list[str]) -> bool:
    faults = [fault for file in files for fault in layout_faults(file)]
    for fault in faults:
        print(fault)
    return not faults


def check_snippets(pages: list[str]) -> bool:
    """Each C++ block of a page must be part of a file that is compiled, spacing apart."""

    def squeezed(text: str) -> str:
        return "".join(text.split())

    files = output_of("git", "ls-files", "-co", "--exclude-standard", "examples", "tests").split()
    compiled = [squeezed(content(file)) for file in files if file.endswith((".cc", ".h"))]
    clean = True
    for page in pages:
        for block in re.finditer(r"^```cpp\n(.*?)^```", content(page), re.MULTILINE | re.DOTALL):
            for part in block[1].split("\n\n"):
                if not any(squeezed(part) in source for source in compiled):
                    line = content(page).count("\n", 0, content(page).find(part, block.start())) + 1
                    print(f"{page}:{line}: no file in examples/ or tests/ has this code; add it")
                    clean = False
    return clean


def headers_of(file: str) -> set[str]:
    """The project's headers that a file includes, directly or not."""
    found: set[str] = set()
    unread = [file]
    while unread:
        for _, quoted, name in includes(unread.pop()):
            header = name if quoted else PUBLIC + name
            if header not in found and Path(header).is_file():
                found.add(header)
                unread.append(header)
    return found


def unity_batches() -> list[list[str]]:
    """The source files, in the groups that the presets compile as one."""
    targets: dict[str, list[str]] = {}
    for entry in json.loads(Path(BUILD, "compile_commands.json").read_text()):
        target = re.findall(r"CMakeFiles/([^/]+)\.dir/", entry["command"])[0]
        targets.setdefault(target, []).append(os.path.relpath(entry["file"]))
    return [
        sources[first : first + UNITY_BATCH]
        for sources in targets.values()
        for first in range(0, len(sources), UNITY_BATCH)
    ]


class Run(NamedTuple):
    parsed: list[str]
    checked: set[str]


def plan_tidy(files: list[str]) -> list[Run]:
    """Most of clang-tidy's time goes on system headers, so files are parsed in batches.

    A header is checked along with the first batch that includes it, or else by itself.
    """
    unplanned = set(files)
    alone = sorted(files, key=lambda file: (file.endswith(".h"), -len(headers_of(file))))
    runs = []
    for batch in [*unity_batches(), *([file] for file in alone)]:
        if parsed := [file for file in batch if file in unplanned]:
            runs.append(Run(parsed, set(parsed).union(*map(headers_of, parsed)) & unplanned))
            unplanned -= runs[-1].checked
    return runs


def tidy(run: Run) -> tuple[set[str], str | None]:
    """Returns the files of a run that passed, and the complaints if there were any."""
    *others, last = run.parsed
    result = capture(
        "clang-tidy-19",
        f"-p={BUILD}",
        "--quiet",
        "--checks=-bugprone-suspicious-include",
        "--header-filter=" + "|".join(re.escape(str(ROOT / file)) for file in run.checked),
        *(f"--extra-arg=-include{ROOT / file}" for file in others),
        last,
    )
    if result.returncode == 0:
        return run.checked, None
    places = re.findall(r"^(.+?):\d+:\d+: error:", result.stdout, re.MULTILINE)
    blamed = {os.path.relpath(place) for place in places}
    complete = blamed and blamed <= run.checked and "clang-diagnostic-" not in result.stdout
    return run.checked - blamed if complete else set(), result.stdout


def prepare_tidy() -> None:
    """Makes the compile commands and the generated headers, and compiles nothing."""
    output_of("cmake", "--preset", "clang", "-B", BUILD, "-DCMAKE_UNITY_BUILD=OFF")
    targets = output_of("ninja", "-C", BUILD, "-t", "targets", "all")
    if generated := re.findall(r"^(generated/.+\.h):", targets, re.MULTILINE):
        output_of("ninja", "-C", BUILD, *generated)


def check_tidy(files: list[str], passes: Path, jobs: int) -> bool:
    version = re.findall(r"version \S+", output_of("clang-tidy-19", "--version"))

    def stamp(file: str) -> Path:
        key = repr((version, content(".clang-tidy"), file, content(file)))
        return passes / hashlib.sha256(key.encode()).hexdigest()

    unchecked = [file for file in files if not stamp(file).exists()]
    if not unchecked:
        return True
    prepare_tidy()
    passes.mkdir(parents=True, exist_ok=True)
    runs = plan_tidy(unchecked)
    clean = True
    pool = ThreadPoolExecutor(jobs)
    try:
        started = {pool.submit(tidy, run): " ".join(run.parsed) for run in runs}
        for count, future in enumerate(as_completed(started), 1):
            passed, complaints = future.result()
            for file in passed:
                stamp(file).touch()
            print(f"[{count}/{len(runs)}] clang-tidy {started[future]}")
            if complaints is not None:
                print(complaints)
                clean = False
    finally:
        pool.shutdown(cancel_futures=True)
    return clean


def run_on(files: list[str], *command: str) -> bool:
    return not files or subprocess.run([*command, *files]).returncode == 0


def is_shell(file: str) -> bool:
    with Path(file).open("rb") as stream:
        return file.endswith(".sh") or re.match(rb"#!.*\b(ba)?sh\b", stream.read(40)) is not None


def main() -> int:
    cache = Path(sys.argv[1])
    named = [os.path.relpath(Path(argument).resolve(), ROOT) for argument in sys.argv[2:]]
    os.chdir(ROOT)
    for file in named:
        if not Path(file).is_file():
            sys.exit(f"lint: {file} is not a file")
    listed = named or output_of("git", "ls-files", "-zco", "--exclude-standard").split("\0")
    files = sorted({file for file in listed if Path(file).is_file()})

    cpp = [file for file in files if file.endswith((".cc", ".h"))]
    shell = [file for file in files if is_shell(file)]
    python = [file for file in files if file.endswith(".py")]
    typed = [file for file in python if not file.startswith("tests/")]
    jobs = 1 if named else len(os.sched_getaffinity(0))

    started = time.monotonic()
    results = {
        "layout": check_layout(cpp + shell + python),
        "snippets": check_snippets([file for file in files if file.endswith(".md")]),
        "clang-format": run_on(cpp, "clang-format-19", "--dry-run", "--Werror"),
        "shellcheck": run_on(shell, "shellcheck", "--external-sources"),
        "ruff check": run_on(python, "ruff", "check", "--quiet", "--no-cache"),
        "ruff format": run_on(python, "ruff", "format", "--quiet", "--no-cache", "--diff"),
        "mypy": run_on(
            typed, "mypy", "--strict", "--no-error-summary", f"--cache-dir={BUILD}/mypy"
        ),
        "clang-tidy": check_tidy(cpp, cache, jobs),
    }
    failed = [name for name, passed in results.items() if not passed]
    verdict = f"FAILED: {', '.join(failed)}" if failed else "passed"
    print(f"lint {verdict} ({time.monotonic() - started:.0f} s)")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
