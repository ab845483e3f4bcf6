"""The examples in CONTRIBUTING.md compile as they are written, each with its line in a registry."""

import json
import re
import shlex

import pytest

from support import BUILD, ROOT, run

PAGE = (ROOT / "CONTRIBUTING.md").read_text()

# A new file, the line for a registry, that registry, and the code.
EXAMPLES = re.findall(r"^`(\S+\.cpp)`, and `(.+?)` in `(\S+\.def)`.*?^```cpp\n(.*?)^```", PAGE, re.M | re.S)


def viewer_compiler():
    """The viewer's compiler and include paths, which cover those of the other parts."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if "/hindsight-view.dir/" in entry["command"]:
            compiler, *words = shlex.split(entry["command"])
            return [compiler, *(word for before, word in zip(["", *words], words)
                                if word.startswith(("-I", "-D", "-std", "-isystem")) or before == "-isystem")]
    pytest.skip("the viewer is not built")


def test_the_examples_compile(tmp_path):
    assert len(EXAMPLES) == PAGE.count("```cpp") > 0
    for source, line, registry, _ in EXAMPLES:
        assert (ROOT / source).parent.is_dir()
        (tmp_path / registry).parent.mkdir(parents=True)
        (tmp_path / registry).write_text(f"{(ROOT / registry).read_text()}{line}\n")
    # As one source, since the headers take nearly all the time.
    compiler, *flags = viewer_compiler()
    run(compiler, f"-I{tmp_path}", *flags, "-Wall", "-Wextra", "-Wno-missing-field-initializers", "-Werror",
        "-fsyntax-only", "-xc++", "-", input="".join(code for *_, code in EXAMPLES))
