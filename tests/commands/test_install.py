"""The packages: each does the main job from wherever it is put, and says what it needs."""

import contextlib
import gzip
import os
import pty
import re
import shutil
import subprocess

import pytest

from support import BUILD, SANITIZED, hindsight, run

pytestmark = [pytest.mark.xdist_group("packages"),
              pytest.mark.skipif(SANITIZED, reason="a sanitizer build is not packaged")]
COMMANDS = re.findall(r"^  ([a-z]+)", hindsight("--help").stdout.split("Subcommands:")[1].split("\n\n")[0], re.M)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "déplacé here")


def package(generator, folder, pattern):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)
    (made,) = folder.glob(pattern)
    return made


def do_the_main_job(prefix, folder):
    def installed(*arguments):
        return run("hindsight", *arguments, cwd=folder, env={"PATH": str(prefix / "bin")}).stdout

    installed("record", "-o", "run.hind", "--", prefix / "libexec/hindsight/nvtx-pipeline")
    assert "wait for batch" in installed("report", "run.hind")
    samples = prefix / "share/hindsight/samples"
    assert "REGRESSED" in installed("diff", samples / "simulated-before.hind", samples / "simulated-after.hind")
    for program in (prefix / "bin").iterdir():
        assert str(BUILD) not in run("ldd", program).stdout + run("readelf", "--dynamic", program).stdout


def test_an_installation_can_be_moved(prefix, tmp_path):
    do_the_main_job(prefix, tmp_path)


def test_the_tarball_carries_its_libraries_and_their_licences(tmp_path):
    run("tar", "xf", package("TGZ", tmp_path, "*.tar.gz"), "-C", tmp_path, "--one-top-level=un packed")
    (prefix,) = (tmp_path / "un packed").iterdir()
    do_the_main_job(prefix, tmp_path)
    from_the_machine = re.findall(r"^\s*(\S+) => (?!.*un packed)", run("ldd", prefix / "bin/hindsight").stdout, re.M)
    assert {name.split(".")[0] for name in from_the_machine} <= {"libc", "libm", "libgcc_s", "libstdc++"}
    assert not shutil.which("dpkg-query") or any(prefix.glob("share/doc/hindsight/licences/libsqlite3*"))


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")
def test_the_deb_depends_on_its_libraries(tmp_path):
    deb = package("DEB", tmp_path, "*.deb")
    assert "libsqlite3" in run("dpkg-deb", "--field", deb, "Depends").stdout
    run("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert not (tmp_path / "root/usr/lib/hindsight").exists()
    do_the_main_job(tmp_path / "root/usr", tmp_path)


def long_options(command):
    return set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", hindsight(command, "--help").stdout, re.M))


def test_the_man_page_has_every_option_with_its_meaning(prefix):
    page = gzip.decompress((prefix / "share/man/man1/hindsight.1.gz").read_bytes()).decode().replace("\\-", "-")
    sections = {section.split()[0]: section for section in page.split(".SS hindsight ")[1:]}
    for command, section in sections.items():
        options = long_options(command) - {"--help"}
        assert set(re.findall(r"^\\fB(?:-\w, )?(--[\w-]+).*\n\S.{4}", section, re.M)) == options
    assert set(sections) | {"view"} == set(COMMANDS)


TYPED = [("hindsight rec", ["record", "recover"]), ("hindsight diff --max", ["--max-slowdown"]),
         ("hindsight stats ker", ["kernels"]), ("hindsight stats api --by s", ["shape", "stem"]),
         ("hindsight record --keep", ["--keep-last"]), ("hindsight --v", ["--version"])]


@pytest.mark.parametrize("typed, offered", TYPED + [("hindsight record -- ./app --keep", [])])
def test_bash_completes(prefix, typed, offered):
    script = f'source "$0"; COMP_WORDS=({typed}); COMP_CWORD={typed.count(" ")}; _hindsight; echo "${{COMPREPLY[@]}}"'
    assert run("bash", "-c", script, prefix / "share/bash-completion/completions/hindsight").stdout.split() == offered


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
@pytest.mark.parametrize("typed, offered", TYPED)
def test_fish_completes(prefix, tmp_path, typed, offered):
    answer = run("fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]",
                 prefix / "share/fish/vendor_completions.d/hindsight.fish", typed, cwd=tmp_path,
                 env={"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "HOME": str(tmp_path)})
    assert [line.split("\t")[0] for line in answer.stdout.splitlines()] == offered


# Each line is typed, completed with all its matches, and run. `hindsight` then only notes its arguments.
ZSHRC = r"""
fpath=($COMPLETIONS $fpath)
autoload -U compinit && compinit -u -D
lines=(${(f)TYPED})
insert_all() { compstate[insert]=all }
hindsight() { print -r -- "$*" >>~/completed }
zle-line-init() {
  BUFFER=${lines[1]:-exit} CURSOR=999 comppostfuncs=(insert_all)
  zle -U -- "${lines[1]:+$TAB}"$'\r'
  lines[1]=()
}
TAB=$'\t'
zle -N zle-line-init
"""


def completed_by_zsh(prefix, home, lines):
    """For each line, the words that took the place of its last."""
    (home / ".zshrc").write_text(ZSHRC)
    screen, terminal = pty.openpty()
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "TERM": "xterm", "TYPED": "\n".join(lines),
           "COMPLETIONS": str(prefix / "share/zsh/vendor-completions")}
    with subprocess.Popen(["timeout", "120", "zsh", "--no-globalrcs", "-i", "+m"], stdin=terminal, stdout=terminal,
                          stderr=terminal, env=env, cwd=home):
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as shown:
            while shown.read(4096):
                pass
    answers = (home / "completed").read_text().splitlines()
    return {line: sorted(answer.split()[line.count(" ") - 1:]) for line, answer in zip(lines, answers, strict=True)}


@pytest.mark.skipif(not shutil.which("zsh"), reason="needs zsh")
def test_zsh_completes(prefix, tmp_path):
    (tmp_path / "run.hind").touch()
    with_help = [it for it in COMMANDS if it != "view" or (prefix / "bin/hindsight-view").exists()]
    expected = dict(TYPED) | {f"hindsight {command} --": sorted(long_options(command)) for command in with_help}
    expected |= {f"hindsight {start} ru": ["run.hind"]
                 for start in ("report", "stats kernels", "diff run.hind", "convert -o", "record -- cat")}
    expected |= {"hindsight record -- cat --keep": ["--keep"]}
    assert completed_by_zsh(prefix, tmp_path, list(expected)) == expected
