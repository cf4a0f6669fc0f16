"""When Numba's pin is moved, these say which of its private parts have changed."""

import ast
import inspect
import pkgutil
from pathlib import Path

import pytest

import islands
import islands_engine

_PUBLIC = ("numba.extending.", "numba.types", "numba.core.event", "numba.core.cgutils")
# What jit/internals.py overrides or calls, with the parameters that it expects.
_RELIED_ON = {
    "numba.core.codegen:JITCodeLibrary": {
        "_optimize_final_module": "self",
        "_finalize_final_module": "self",
        "_finalize_dynamic_globals": "self",
        "_ensure_finalized": "self",
        "_get_module_for_linking": "self",
        "get_pointer_to_function": "self name",
        "enable_object_caching": "self",
    },
    "numba.core.codegen:JITCPUCodegen": {"magic_tuple": "self", "set_env": "self env_name env"},
    "numba.core.compiler:Compiler": {
        "__init__": "self typingctx targetctx library args return_type flags locals",
        "define_pipelines": "self",
    },
    "numba.core.compiler:CompileResult": {
        "_reduce": "self",
        "_rebuild": "target_context libdata fndesc env signature objectmode lifted typeann"
        " reload_init referenced_envs",
    },
    "numba.core.compiler:DefaultPassBuilder": {"define_nopython_pipeline": "state name"},
    "numba.core.compiler_machinery": {"register_pass": "mutates_CFG analysis_only"},
    "numba.core.compiler_machinery:PassManager": {
        "add_pass_after": "self pass_cls location",
        "finalize": "self",
    },
    "numba.core.untyped_passes:InlineClosureLikes": {"run_pass": "self state"},
    "numba.core.analysis": {"compute_cfg_from_blocks": "blocks"},
    "numba.core.ir_utils": {"build_definitions": "blocks definitions"},
    "numba.core.ir": {"Assign": "value target loc", "Global": "name value loc"},
    "numba.core.ir:Block": {"insert_before_terminator": "self stmt"},
    "numba.core.ir:Scope": {"redefine": "self name loc rename"},
    "numba.core.environment": {"_rebuild_env": "modname consts env_name"},
    "numba.core.registry:CPUDispatcher": {
        "__init__": "self py_func locals targetoptions pipeline_class",
        "_compile_for_args": "self args kws",
        "_reset_overloads": "self",
        "add_overload": "self cres",
        "get_call_template": "self args kws",
    },
    "numba.core.callconv:CPUCallConv": {
        "get_function_type": "self restype argtypes",
        "call_function": "self builder callee resty argtys args attrs",
    },
    "numba.core.typeconv.typeconv:TypeManager": {"set_safe_convert": "self fromty toty"},
    "numba.np.arrayobj": {"populate_array": "array data shape strides itemsize meminfo parent"},
}


@pytest.mark.parametrize("owner", _RELIED_ON)
def test_numbas_private_parts_are_as_internals_py_expects(owner):
    found = {name: getattr(pkgutil.resolve_name(owner), name, None) for name in _RELIED_ON[owner]}
    parameters = {
        name: " ".join(inspect.signature(each).parameters) if each else "is gone"
        for name, each in found.items()
    }
    assert parameters == _RELIED_ON[owner], f"Numba has changed {owner}; adapt jit/internals.py"


def _imports(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (f"{alias.name}." for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_only_internals_py_imports_numbas_private_parts():
    importers = {
        path.name
        for package in (islands, islands_engine)
        for path in Path(package.__path__[0]).rglob("*.py")
        for name in _imports(path)
        if name.startswith("numba.") and name.count(".") > 1 and not name.startswith(_PUBLIC)
    }
    assert importers == {"internals.py"}
