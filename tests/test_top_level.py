"""The names that `import cbtlib` offers are the same for a program and for a type checker."""

import ast

import cbtlib
from cbtlib._runtime.source import TEXTS


def test_every_name_is_declared_with_its_real_type():
    statements = ast.parse(TEXTS["__init__.py"]).body
    (declarations,) = [each.body for each in statements if isinstance(each, ast.If)]
    declared = {}
    exec(ast.unparse(ast.Module(declarations, [])), {}, declared)
    assert declared == {name: getattr(cbtlib, name) for name in cbtlib.__all__}
