import ast
import re
from collections import Counter

from tests.shared import ROOT


def test_no_two_types_share_a_name():
    modules = (ast.parse(path.read_text()) for path in (ROOT / "operator").rglob("*.py"))
    names = Counter(
        name for module in modules for statement in module.body if (name := _type_named_by(statement))
    )
    assert len(names) > 200 and [name for name, count in names.items() if count > 1] == []


def _type_named_by(statement):
    match statement:
        case ast.ClassDef(name) | ast.TypeAlias(ast.Name(name)):
            return name
        case ast.Assign([ast.Name(name)]) if re.fullmatch(r"_?([A-Z][a-z]+)+", name):
            return name
    return None
