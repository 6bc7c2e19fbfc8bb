import ast

from rivers_codemods.edits import Imported, literal
from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import compat
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Loggers and other utilities",
    "These become standard Python or small helpers. rivers keeps the records of `compat.get_logger()` with "
    "the step.",
    """
    logger = dg.get_dagster_logger()
    QUERY = dg.file_relative_path(__file__, "query.sql")
    """,
)

VERSION = Rule("dagster-version", Severity.INFO, "Code records the version of Dagster.")

_SHARED_CACHE = "dagster_shared.utils.cached_method.cached_method"
_CHECKS = ("failed", "invariant", "not_none", "inst", "inst_param", "str_param", "int_param", "bool_param")
_CONSTANTS = {
    "MULTIPARTITION_KEY_DELIMITER": "|",
    "PARTITION_NAME_TAG": "dagster/partition",
    "ASSET_PARTITION_RANGE_START_TAG": "dagster/asset_partition_range_start",
    "ASSET_PARTITION_RANGE_END_TAG": "dagster/asset_partition_range_end",
    "SCHEDULE_NAME_TAG": "dagster/schedule_name",
    "SENSOR_NAME_TAG": "dagster/sensor_name",
    "RUN_KEY_TAG": "dagster/run_key",
    "MAX_RUNTIME_SECONDS_TAG": "dagster/max_runtime",
    "PRIORITY_TAG": "dagster/priority",
    "MAX_RETRIES_TAG": "dagster/max_retries",
    "RETRY_NUMBER_TAG": "dagster/retry_number",
    "DATA_VERSION_TAG": "dagster/data_version",
    "DEFAULT_DATE_FORMAT": "%Y-%m-%d",
    "DEFAULT_HOURLY_FORMAT_WITHOUT_TIMEZONE": "%Y-%m-%d-%H:%M",
}


@RULE.handles("get_dagster_logger")
def port_logger(site: Site) -> None:
    site.swap(compat("get_logger"), None)


@RULE.handles("backoff", "exponential_delay_generator", "cached_method", "config_from_files", _SHARED_CACHE)
def port_tool(site: Site) -> None:
    name = site.symbol.name.rpartition(".")[2]
    if isinstance(site.decorated, ast.AsyncFunctionDef) or site.member:
        raise Unsupported(f"this use of {name} has no equivalent in rivers")
    site.swap(compat(name), None)


@RULE.handles(*_CHECKS, *(f"dagster_shared.check.{name}" for name in _CHECKS))
def port_check(site: Site) -> None:
    if any(name.endswith("CheckError") for name in site.project.sites):
        raise Unsupported("the project catches Dagster's CheckError")
    name = site.symbol.name.rpartition(".")[2]
    site.edits.replace(site.node, Imported("rivers_dagster.compat", "check"), f".{name}")


@RULE.handles("get_current_datetime", "get_current_timestamp")
def port_clock(site: Site) -> None:
    site.arguments()
    if site.symbol.name == "get_current_timestamp":
        site.edits.replace(site.whole, Imported("time", "time"), "()")
    else:
        site.edits.replace(
            site.whole, Imported("datetime", "datetime"), ".now(", Imported("datetime", "UTC"), ")"
        )


@RULE.handles("DagsterInvalidPropertyError")
def port_property_error(site: Site) -> None:
    if site.call:
        raise Unsupported("the project raises DagsterInvalidPropertyError")
    site.swap(compat("InvalidPropertyError"))


@RULE.handles("DagsterLogManager")
def port_logger_type(site: Site) -> None:
    site.require_annotation()
    site.swap([Imported("logging"), ".Logger"])


@RULE.handles("__version__", "version")
def port_version(site: Site) -> None:
    match site.index.parent(site.node):
        case ast.FormattedValue() | ast.Dict() | ast.Call(func=ast.Name(id="str" | "print")):
            if [site.symbol.name, *site.symbol.members][-1] == "__version__":
                site.edits.replace(site.node, *compat("dagster_version()"))
                site.report(VERSION, 'Once Dagster is removed, this reads "not installed".')
                return
    raise Unsupported("Dagster's version is used as more than text")


@RULE.handles("file_relative_path")
def port_path(site: Site) -> None:
    arguments = site.arguments("dunderfile relative_path")
    file, relative = arguments.piece("dunderfile"), arguments.piece("relative_path")
    site.edits.replace(
        site.whole, "str(", Imported("pathlib", "Path"), "(", file, ', "..", ', relative, ").resolve())"
    )


@RULE.handles("dagster_shell.execute_shell_command")
def port_shell(site: Site) -> None:
    site.arguments("shell_command output_logging log cwd env")
    site.swap(compat("run_shell"), None)


@RULE.handles(*_CONSTANTS)
def port_constant(site: Site) -> None:
    _write_text(site, _CONSTANTS[site.symbol.name])


def _write_text(site: Site, text: str) -> None:
    if site.index.enclosing(site.node, ast.JoinedStr):
        raise Unsupported(f"{site.symbol.name} is used in an f-string")
    site.swap([literal(text)], None)
