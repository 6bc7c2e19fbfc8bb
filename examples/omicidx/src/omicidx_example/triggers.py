"""Schedules and sensors."""

import hashlib

import dagster as dg

from omicidx_example import archive, extract

extract_job = dg.define_asset_job(
    name="extract_job",
    selection=dg.AssetSelection.assets(
        extract.bioproject_raw,
        extract.biosample_raw,
        extract.geo_rna_seq_counts,
        extract.sra_mirror_listing,
        extract.sra_raw,
    ),
)


@dg.schedule(cron_schedule="0 2 * * *", job=extract_job)
def daily_extract(context: dg.ScheduleEvaluationContext):
    return [dg.RunRequest(run_key=entity, partition_key=entity) for entity in archive.SRA_ENTITIES]


geo_job = dg.define_asset_job(name="geo_extract_job", selection=dg.AssetSelection.assets(extract.geo_raw))
geo_schedule = dg.build_schedule_from_partitioned_job(job=geo_job, name="daily_geo")


@dg.sensor(asset_selection=dg.AssetSelection.assets(extract.pubmed_raw), minimum_interval_seconds=3600)
def pubmed_sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
    """Add a partition for each new PubMed file, and fetch it."""
    known = set(context.instance.get_dynamic_partitions("pubmed_files"))
    new = [name for name in archive.PUBMED_FILES if name not in known]
    return dg.SensorResult(
        dynamic_partitions_requests=[extract.pubmed_files.build_add_request(new)],
        run_requests=[dg.RunRequest(run_key=name, partition_key=name) for name in new],
    )


def change_sensor(key: str, download):
    """A sensor that reports an external asset as updated whenever its content changes."""

    @dg.sensor(
        name=f"{key}_etag_sensor",
        asset_selection=dg.AssetSelection.assets(key),
        minimum_interval_seconds=3600,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def _sensor(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        etag = hashlib.sha256(download().encode()).hexdigest()[:12]
        if etag == context.cursor:
            return dg.SensorResult(skip_reason="No change")
        event = dg.AssetMaterialization(asset_key=key, metadata={"etag": etag})
        return dg.SensorResult(asset_events=[event], cursor=etag)

    return _sensor


accessions_sensor = change_sensor("sra_accessions_tab", archive.accessions_table)

automation_sensor = dg.AutomationConditionSensorDefinition(
    name="automation_sensor",
    target=dg.AssetSelection.all(),
    default_status=dg.DefaultSensorStatus.RUNNING,
    minimum_interval_seconds=30,
)
