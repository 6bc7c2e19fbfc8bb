import ast

from rivers_codemods.to_rivers.analysis.site import Rewrite, Site, Unsupported
from rivers_codemods.to_rivers.analysis.symbols import ValueKind, compat, rs
from rivers_codemods.to_rivers.analysis.usage import port_methods
from rivers_dagster.findings import Rule, Severity

RULE = Rewrite(
    "Executors",
    "The in-process executor becomes rivers' own, and any other the parallel one, with its "
    "`max_concurrent`. So steps that Celery, Dask, Docker or Kubernetes ran now run beside the daemon, as "
    "they would on the bridge. That is reported. An executor with `tag_concurrency_limits` stays.",
    """
    import os

    limited = dg.multiprocess_executor.configured({"max_concurrent": int(os.getenv("WORKERS", "2"))})


    @dg.asset
    def orders() -> None: ...


    defs = dg.Definitions(assets=[orders], executor=dg.in_process_executor if os.getenv("CI") else limited)
    """,
)

REPLACED = Rule("executor-replaced", Severity.WARNING, "Steps run on a rivers executor, not on this one.")

IN_PROCESS = "in_process_executor"
LOCAL = (IN_PROCESS, "multiprocess_executor", "multi_or_in_process_executor")
_REMOTE = {
    "dagster_celery": ("executor", "celery_executor"),
    "dagster_celery_docker": ("executor", "celery_docker_executor"),
    "dagster_celery_k8s": ("executor", "celery_k8s_job_executor"),
    "dagster_dask": ("executor", "dask_executor"),
    "dagster_docker": ("docker_executor", "docker_executor"),
    "dagster_k8s": ("executor", "k8s_job_executor"),
    "dagster_aws.ecs": ("executor", "ecs_executor"),
}
_REMOTE_NAMES = {
    f"{home}.{name}{method}": name
    for package, (module, name) in _REMOTE.items()
    for home in (package, f"{package}.{module}")
    for method in ("", ".configured")
}


@RULE.handles(*LOCAL, *_REMOTE_NAMES)
def port_executor(site: Site) -> None:
    name = site.symbol.name
    is_configured = site.member == "configured" or name.endswith(".configured")
    if bool(site.call) != is_configured or site.symbol.members[is_configured:]:
        raise Unsupported(f"this use of {name} has no equivalent in rivers")
    port_methods(site, site.whole)
    site.unit.makes.add(ValueKind.EXECUTOR)
    if name in _REMOTE_NAMES:
        message = (
            f"Steps no longer run on {_REMOTE_NAMES[name]}, but in processes beside rivers' daemon. For a "
            "pod for each step, use rs.Executor.kubernetes(...)."
        )
        site.report(REPLACED, message)
    if not is_configured:
        site.edits.replace(site.node, *rs(f"Executor.{'in_process' if name == IN_PROCESS else 'parallel'}()"))
        return
    arguments = site.arguments("config_or_config_fn", "name")
    _check_config(site, arguments["config_or_config_fn"])
    written = site.project.constant(arguments["config_or_config_fn"])
    limit = written.get("max_concurrent") if isinstance(written, dict) and len(written) == 1 else None
    if name == IN_PROCESS:
        site.edits.replace(site.whole, *rs("Executor.in_process()"))
    elif isinstance(limit, int) and limit > 0 and isinstance(arguments["config_or_config_fn"], ast.Dict):
        site.edits.replace(site.whole, *rs(f"Executor.parallel(max_workers={limit})"))
    else:
        config = arguments.piece("config_or_config_fn")
        site.edits.replace(site.whole, *compat("parallel_executor("), config, ")")


def _check_config(site: Site, config: ast.expr) -> None:
    for value in site.index.values(config):
        if not isinstance(value, ast.Dict) or None in value.keys:
            raise Unsupported("the executor's config cannot be told from the source", config)
        for key in map(site.project.constant, value.keys):
            if key in ("tag_concurrency_limits", "multiprocess", "in_process", ...):
                advice = "Give the assets that it limits a pool=, and the executor only max_concurrent."
                raise Unsupported("the executor's config has no equivalent in rivers", value, advice)


@RULE.handles("ExecutorDefinition")
def port_type(site: Site) -> None:
    site.require_annotation()
    site.swap(rs("Executor"))
