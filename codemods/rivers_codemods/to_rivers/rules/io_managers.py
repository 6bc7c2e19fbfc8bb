import ast

from rivers_codemods.index import Function
from rivers_codemods.to_rivers.analysis.instance_uses import INSTANCE
from rivers_codemods.to_rivers.analysis.links import parameter_annotated
from rivers_codemods.to_rivers.analysis.literals import has_comment
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat
from rivers_codemods.to_rivers.analysis.usage import KEY, PARTITIONS, allow, attributes_read
from rivers_codemods.to_rivers.rules.resources import port_base, subclass_of
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "IO managers",
    "An IO manager keeps its methods, and the asset names it by its key in `io_handler=`. An asset that "
    "names none reads and writes the files of Dagster's default IO manager. If a manager reads "
    "`step_context`, an asset and those that it loads are ported together or not at all.",
    """
    class Tables(dg.ConfigurableIOManager):
        def handle_output(self, context: dg.OutputContext, obj):
            save(context.asset_key.path[-1], obj)

        def load_input(self, context: dg.InputContext):
            return load(context.asset_key.path[-1])


    @dg.asset(io_manager_key="tables")
    def orders():
        return [1, 2]
    """,
)

INPUT_METADATA = Rule("input-metadata", Severity.WARNING, "The metadata of a loaded input is only logged.")
VALUES_BY_RUN = Rule("values-by-run", Severity.WARNING, "An IO manager keeps an asset's values by run.")

_BASES = {
    "IOManager": "IOManager",
    "ConfigurableIOManager": "ConfigurableIOManager",
    "ConfigurableIOManagerFactory": "IOManagerFactory",
    "UPathIOManager": "PathIOManager",
}
_SHARED = allow(
    "log name has_asset_key metadata definition_metadata has_asset_partitions has_partition_key "
    "partition_key asset_partition_key asset_partition_keys asset_partition_key_range "
    "asset_partitions_time_window get_identifier get_asset_identifier add_output_metadata",
    asset_key=KEY,
    dagster_type=allow("typing_type"),
    asset_partitions_def=PARTITIONS,
)
_CONTEXT = {
    **_SHARED,
    **allow("run_id step_key add_input_metadata", instance=INSTANCE),
    "upstream_output": _SHARED,
}
_STEP = {"step_context": allow("op_config run_config run_id job_name log")}
_WITH_STEP = {**_CONTEXT, **_STEP, "upstream_output": {**_SHARED, **_STEP, "step_key": None}}
_TAKE_CONTEXT = ("handle_output", "load_input", "dump_to_path", "load_from_path", "get_metadata")
_PATH_METHODS = frozenset(
    {
        "_get_path",
        "_get_path_without_extension",
        "get_path_for_partition",
        "_get_paths_for_partitions",
        "_load_single_input",
        "get_asset_relative_path",
        "load_partitions",
        "has_output",
    }
)
_NOT_IN_COMPAT = frozenset({"fs", "storage_options", "_load_partitions", "_load_partition_from_path"})


@RULE.handles(*_BASES)
def port_class(site: Site) -> None:
    port_base(site, _BASES[site.symbol.name])
    subclass, takers = subclass_of(site), set(_TAKE_CONTEXT)
    if site.symbol.name == "UPathIOManager":
        takers |= _PATH_METHODS - {"_load_single_input"}
    relatives = site.index.family(subclass) if subclass else []
    for method in (one for relative in relatives for one in relative.body):
        if isinstance(method, Function) and method.name in takers and len(method.args.args) > 1:
            _check_context(site, method.args.args[1])
    if subclass and site.symbol.name == "UPathIOManager":
        for node in (node for one in relatives for node in ast.walk(one)):
            is_own = isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self"
            name = getattr(node, "attr" if is_own else "name", None)
            if name in _NOT_IN_COMPAT or isinstance(node, ast.AsyncFunctionDef):
                raise Unsupported(f"UPathIOManager.{name} has no equivalent in rivers", node)


def _check_context(site: Site, context: ast.arg) -> None:
    allowed = _WITH_STEP if site.project.reads_step_contexts else _CONTEXT
    names = attributes_read(site.project, context, allowed, context.arg, _PATH_METHODS)
    if "add_input_metadata" in names:
        message = "rivers has no event for a loaded input, so this metadata goes to the step's log."
        unit = site.project.units.of(context)
        unit.findings.append(INPUT_METADATA.finding(message, unit.module.location(context)))
    if "get_identifier" in names and "has_asset_key" not in names:  # with that, it is only for ops
        if not site.project.reads_step_contexts:
            raise Unsupported(
                "get_identifier names a value by its run, and is not seen to be called", context
            )
        message = (
            "get_identifier() names a value by its run. A retry or re-execution in rivers is a run of its "
            "own, and does not find the values of the run that it repeats."
        )
        unit = site.project.units.of(context)
        unit.findings.append(VALUES_BY_RUN.finding(message, unit.module.location(context)))


@RULE.handles("InputContext", "OutputContext")
def port_context(site: Site) -> None:
    if parameter := parameter_annotated(site.index, site.node):
        _check_context(site, parameter)
    site.swap(compat(site.symbol.name), ValueKind.IO_MANAGER)


@RULE.handles("FilesystemIOManager", "fs_io_manager")
def port_default(site: Site) -> None:
    given = site.call.args[0] if site.member == "configured" and site.call and site.call.args else None
    if isinstance(given, ast.Dict) and list(map(site.project.constant, given.keys)) == ["base_dir"]:
        folder = given.values[0]
        if not has_comment(site.project, site.whole) and not isinstance(folder, ast.Dict):
            site.edits.replace(site.whole, *compat("FilesystemIOManager(base_dir="), folder, ")")
            site.unit.makes.add(ValueKind.RESOURCE)
            return
    if site.member:
        raise Unsupported(f"{site.symbol.name}.{site.member} has no equivalent in rivers")
    site.swap(
        compat("FilesystemIOManager()" if site.symbol.name.islower() else "FilesystemIOManager"),
        ValueKind.RESOURCE,
    )
