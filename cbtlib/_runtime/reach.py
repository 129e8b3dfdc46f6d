"""The part of the library that some functions and classes can reach, and a hash of it.

From each definition we follow every name that it uses, through imports, to other definitions.
Comments, docstrings, layout and the annotations of functions are not hashed, since they compute
nothing. Where a name cannot be followed, more is covered and never less.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

#: These only wrap what they decorate. Any other decorator may register it somewhere, as numba's
#: `overload` does, so that it runs although nothing names it.
PLAIN_DECORATORS = {"cache", "contextmanager", "dataclass", "lru_cache"}
Definition = ast.FunctionDef | ast.ClassDef


class Code(NamedTuple):
    digest: str
    files: frozenset[str]  #: those that it was read from


@dataclass
class Module:
    """The statements at the top level of one file."""

    file: str
    #: By name, the statements that define it.
    defined: dict[str, list[ast.stmt]] = field(default_factory=lambda: defaultdict(list))
    #: By name, the dotted paths that are imported under it, anywhere in the file.
    imported: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    #: Statements that act by being run, such as ``TABLE["key"] = 1``. They always count.
    effects: list[ast.stmt] = field(default_factory=list)


class Library:
    """A package's code, given the text of its files by names such as "methods/dgn.py".

    The search does not enter the modules in `passive`, which compute nothing.
    """

    def __init__(
        self, package: str, texts: Mapping[str, str], passive: Collection[str] = ()
    ) -> None:
        self.package, self.texts, self.passive = package, texts, passive
        self.files = {_dotted(package, file): file for file in texts if file.endswith(".py")}
        self._modules: dict[str, Module] = {}
        self._codes: dict[frozenset[str], Code] = {}

    def code(self, paths: Iterable[str]) -> Code:
        """All that can be reached from dotted paths such as "cbtlib.methods.dgn.DGN"."""
        starts = frozenset(paths)
        if starts not in self._codes:
            search = _Search(self)
            search.follow(starts)
            digest = hashlib.sha256("\n".join(sorted(search.found)).encode()).hexdigest()
            self._codes[starts] = Code(digest, frozenset(search.files))
        return self._codes[starts]

    def module(self, name: str) -> Module:
        if name not in self._modules:
            file = self.files[name]
            self._modules[name] = _parse(file, self.texts[file])
        return self._modules[name]


class _Search:
    """Collects, as text, each statement that is reached."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.found: set[str] = set()
        self.files: set[str] = set()
        self._taken: set[ast.stmt] = set()

    def follow(self, starts: Iterable[str]) -> None:
        seen, waiting = set(), list(starts)
        while waiting:
            path = waiting.pop()
            if path not in seen and path.partition(".")[0] == self.library.package:
                seen.add(path)
                waiting += self._visit(path)

    def _visit(self, path: str) -> Iterator[str]:
        """Take what `path` names, and yield the paths that this uses in turn."""
        home, *attributes = path.split(".")
        while attributes and f"{home}.{attributes[0]}" in self.library.files:
            # A package may also offer a function under the name of one of its modules.
            yield from self._bindings(home, attributes, skipping=f"{home}.{attributes[0]}")
            home = f"{home}.{attributes.pop(0)}"
        if home in self.library.passive:
            return
        module = self.library.module(home)
        if not attributes:  # The module itself is passed around, so any part of it may be used.
            yield from (f"{home}.{name}" for name in [*module.defined, *module.imported])
        elif attributes[0] in module.defined or attributes[0] in module.imported:
            yield from self._bindings(home, attributes)
        else:  # It is made while the program runs, from we know not what.
            yield from self.library.files
        for statement in module.effects:
            yield from self._take(home, statement)

    def _bindings(self, home: str, attributes: list[str], skipping: str = "") -> Iterator[str]:
        module = self.library.module(home)
        name, *rest = attributes
        for statement in module.defined.get(name, []):
            yield from self._take(home, statement)
        for origin in module.imported.get(name, set()) - {skipping}:
            self.files.add(module.file)
            self.found.add(f"{home}.{name} is {origin}")
            yield ".".join([origin, *rest])

    def _take(self, home: str, statement: ast.stmt) -> Iterator[str]:
        if statement in self._taken:
            return
        self._taken.add(statement)
        module = self.library.module(home)
        self.files.add(module.file)
        # Statements that change the same thing depend on their order.
        earlier = [
            other for other in _sharing(module, statement) if other.lineno < statement.lineno
        ]
        self.found.add(f"{home} {len(earlier)} {_spelled(statement)}")
        for used in _uses(statement):
            name = used.partition(".")[0]
            if name in module.defined or name in module.imported:
                yield f"{home}.{used}"
        for table in _tables_named(statement, self.library.texts):
            self.files.add(table)
            self.found.add(f"{table} {self.library.texts[table]}")


def _dotted(package: str, file: str) -> str:
    parts = PurePosixPath(file).with_suffix("").parts
    return ".".join([package, *parts]).removesuffix(".__init__")


def _parse(file: str, text: str) -> Module:
    module, tree = Module(file), ast.parse(text)
    for node in ast.walk(tree):
        _forget_what_computes_nothing(node)
        for name, origin in _imports(node):
            module.imported[name].add(origin)
    for statement in tree.body:
        names = _names_defined(statement)
        for name in names:
            module.defined[name].append(statement)
        if _has_effects(statement):
            module.effects.append(statement)
    return module


def _forget_what_computes_nothing(node: ast.AST) -> None:
    if isinstance(node, ast.Module | Definition) and ast.get_docstring(node) is not None:
        del node.body[0]
    if isinstance(node, ast.FunctionDef):
        node.returns = None
    if isinstance(node, ast.arg):
        node.annotation = None


def _imports(node: ast.AST) -> Iterator[tuple[str, str]]:
    """The names that an import binds, each with its dotted path. The library's are absolute."""
    if isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, f"{node.module}.{alias.name}"
    elif isinstance(node, ast.Import):
        for alias in node.names:
            package = alias.name.partition(".")[0]
            yield (alias.asname, alias.name) if alias.asname else (package, package)


def _names_defined(statement: ast.stmt) -> list[str]:
    if isinstance(statement, Definition):
        return [statement.name]
    names = []
    for node in ast.walk(statement):
        if isinstance(node, Definition):
            names.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
    return list(dict.fromkeys(names))


def _has_effects(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return False
    if isinstance(statement, ast.If) and getattr(statement.test, "id", "") == "TYPE_CHECKING":
        return bool(statement.orelse)
    if isinstance(statement, Definition):
        decorators = [getattr(each, "func", each) for each in statement.decorator_list]
        return any(getattr(each, "id", "") not in PLAIN_DECORATORS for each in decorators)
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        stored = (n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", 0), ast.Store))
        return any(isinstance(node, ast.Attribute | ast.Subscript) for node in stored)
    return True


def _sharing(module: Module, statement: ast.stmt) -> set[ast.stmt]:
    """The statements whose order, relative to this one, can matter."""
    sharing = set(module.effects)
    for name in _names_defined(statement):
        sharing.update(module.defined[name])
    return sharing


def _uses(node: ast.AST) -> Iterator[str]:
    """Each name in a piece of code, with the attributes that follow it, as in "deep.adam"."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.insert(0, node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield ".".join([node.id, *attributes])
    for child in ast.iter_child_nodes(node):
        yield from _uses(child)


def _tables_named(statement: ast.stmt, texts: Mapping[str, str]) -> Iterator[str]:
    """The library's data files whose names stand in the code, as "norms.csv" does."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Constant) and str(node.value).endswith((".csv", ".tsv")):
            name = PurePosixPath(str(node.value)).name
            yield from (file for file in texts if PurePosixPath(file).name == name)


def _spelled(node: Any) -> str:
    """Code as text. Unlike `ast.dump`, it is the same in every version of Python."""
    if isinstance(node, list):
        return f"[{','.join(map(_spelled, node))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # Some versions put empty strings between its parts.
        return "f" + _spelled([part for part in node.values if getattr(part, "value", 1) != ""])
    if isinstance(node, ast.AST):
        fields = [f"{k}={_spelled(v)}" for k, v in ast.iter_fields(node) if v not in (None, [])]
        return f"{type(node).__name__}({','.join(fields)})"
    return ascii(node)
