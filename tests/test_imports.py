"""import-linter checks the layers. This checks for import cycles within them."""

import graphlib

import grimp


def test_the_import_graph_is_acyclic_including_lazy_imports():
    graph = grimp.build_graph("simcli", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports) > 100
