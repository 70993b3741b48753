"""No module leads back to itself, even by an import inside a function or for annotations."""

from graphlib import TopologicalSorter

import grimp


def test_imports_make_no_circle():
    graph = grimp.build_graph("qreferee", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
