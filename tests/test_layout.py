"""Rules of the package's design that the import rules cannot express."""

import ast
import re

from devtools.environments import ROOT

PACKAGE = ROOT / "phoenix_harbor"
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}
EXITS = ("output/", "phoenix/transport.py")
WAYS_OUT = re.compile(
    r"print|typer\.echo|sys\.std(out|err)\.write|httpx\.(\w*Client|get|post|request|stream)"
    r"|.*\.write_(text|bytes)|shutil\.copy\w*|os\.write"
)


def nodes(kind):
    return [
        (name, n) for name, tree in TREES.items() for n in ast.walk(tree) if isinstance(n, kind)
    ]


def is_a_way_out(call):
    function = ast.unparse(call.func)
    modes = (one.value for one in call.args if isinstance(one, ast.Constant))
    opens_to_write = function.endswith("open") and any(re.match("[wax]", str(m)) for m in modes)
    return opens_to_write or WAYS_OUT.fullmatch(function)


def test_only_the_exits_that_mask_print_write_or_send():
    found = {(name, ast.unparse(c.func)) for name, c in nodes(ast.Call) if is_a_way_out(c)}

    assert {(n, f) for n, f in found if not n.startswith(EXITS)} == {
        ("cli/__init__.py", "typer.echo"),  # the package's version
        # In a sandbox, where the masker is not installed: a class's name and a method's.
        ("sandbox_writer/handler.py", "sys.stderr.write"),
        # An agent's own spans, which stay in its trial's folder like its other logs.
        ("sandbox_writer/span_file.py", "self._path.open"),
        ("source/running/span_mirror.py", "copy.open"),
        # Harbor's own output, for a job that we steer.
        ("source/running/steering.py", "path.open"),
        ("workflows/harbor_command.py", "launch.log.open"),
        # A user's own files, which must stay as they are.
        ("workflows/old_files.py", "shutil.copy2"),
        ("workflows/old_files.py", "shutil.copymode"),
    }


def test_harbors_private_parts_are_used_in_one_folder():
    used = {
        name.rpartition("/")[0]
        for name, node in nodes(ast.Attribute)
        if re.search(r"(job|trial)\._(?!replace)\w+$", ast.unparse(node))
    }

    assert used == {"source/running"}


def test_every_class_says_what_it_is():
    assert [(name, c.name) for name, c in nodes(ast.ClassDef) if not ast.get_docstring(c)] == []
