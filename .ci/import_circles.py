"""Fails if the Rust files of a crate import each other in a circle, or if its folders do.

A path counts as an import of the file that defines the item, so a re-export hides no circle.
"""

import graphlib
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Name = tuple[str, ...]

NOT_CODE = re.compile(
    r"""//[^\n]*|'"'|"(?:\\.|[^"\\])*"|^#\[cfg\(test\)\]\nmod \w+ \{.*""", re.S | re.M
)
USE = re.compile(r"\b(pub(?:\([^)]*\))? )?use ([^;]+);")
PATH = re.compile(r"(?<![\w:])\w+(?:::\w+)+")


def flattened(tree: str) -> Iterator[Name]:
    """The paths in the tree of a `use`."""
    stack: list[Name] = [()]
    path: Name = ()
    for token in re.findall(r"\w+|[{},]", re.sub(r" as \w+", "", tree) + ","):
        if token == "{":
            stack.append(stack[-1] + path)
        elif token not in ",}":
            path += (token,)
            continue
        elif path:
            yield stack[-1] + tuple(part for part in path if part != "self")
        if token == "}":
            stack.pop()
        path = ()


class Crate:
    def __init__(self, folder: Path) -> None:
        self.code: dict[Name, str] = {}
        for file in sorted(folder.rglob("*.rs")):
            parts = file.relative_to(folder).with_suffix("").parts
            module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
            self.code[module] = NOT_CODE.sub("", file.read_text("utf-8"))
        self.imported = {
            module: {path[-1]: path for _, tree in USE.findall(code) for path in flattened(tree)}
            for module, code in self.code.items()
        }

    def definer(self, module: Name, path: Name) -> Name | None:
        """The module that defines what `path` names in `module`, unless that is another crate's."""
        if not path:
            return module
        first, rest = path[0], path[1:]
        if first in ("crate", "super"):
            return self.definer(module[:-1] if first == "super" else (), rest)
        if (*module, first) in self.code:
            return self.definer((*module, first), rest)
        imported = self.imported[module].get(first)
        if imported:
            return None if imported[0] == first else self.definer(module, imported + rest)
        defines = rf"\b(fn|struct|enum|trait|type|const|static|macro_rules!) {first}\b"
        return module if re.search(defines, self.code[module]) else None

    def imports(self) -> Iterator[tuple[Name, Name]]:
        for module, code in self.code.items():
            body = USE.sub("", code)
            paths = [tuple(path.split("::")) for path in PATH.findall(body)]
            for is_public, tree in USE.findall(code):
                # What is only re-exported is not used.
                used = (it for it in flattened(tree) if re.search(rf"\b{it[-1]}\b", body))
                paths += used if is_public else flattened(tree)
            # A module's name alone imports nothing. The paths that begin with it do.
            for path in (path for path in paths if not self.is_module(module, path)):
                definer = self.definer(module, path)
                if definer is not None and definer != module:
                    yield module, definer

    def is_module(self, module: Name, path: Name) -> bool:
        definer = self.definer(module, path)
        return bool(definer) and definer is not None and definer[-1] == path[-1]


def circles(crate: Crate) -> Iterator[list[str]]:
    # One graph of the files, and for each folder one of what is directly in it.
    graphs: dict[Name | None, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for user, used in crate.imports():
        graphs[None]["::".join(user)].add("::".join(used))
        for depth, (mine, theirs) in enumerate(zip(user, used, strict=False)):
            if mine != theirs:
                graph = graphs[user[:depth]]
                graph["::".join(user[: depth + 1])].add("::".join(used[: depth + 1]))
                break
    for graph in graphs.values():
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            yield error.args[1][::-1]


def main() -> int:
    found = [circle for folder in sys.argv[1:] for circle in circles(Crate(Path(folder)))]
    for circle in found:
        print("error: an import circle:", " -> ".join(circle), file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
