"""The shape of the source, beyond the layers that `lint-imports` checks."""

import graphlib
from pathlib import Path

import grimp

import islands
import islands_engine


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph(
        "islands", "islands_engine", exclude_type_checking_imports=True, cache_dir=None
    )
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()  # its error lists a cycle


def test_no_folder_has_over_a_dozen_entries():
    for package in (islands, islands_engine):
        for marker in Path(package.__path__[0]).rglob("__init__.py"):
            assert len([*marker.parent.glob("[!._]*")]) <= 12, marker.parent
