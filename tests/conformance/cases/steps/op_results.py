"""What an op may return, and the outputs of a graph that has several."""

import dagster as dg
from probe import record


@dg.op(out={"a": dg.Out(), "b": dg.Out()})
def as_outputs():
    return dg.Output(1, output_name="a"), dg.Output(2, output_name="b")


@dg.op(out={"a": dg.Out(), "b": dg.Out(is_required=False)})
def optional_none():
    return 1, None


@dg.op(out={"a": dg.Out(), "b": dg.Out()})
def crossed():
    return dg.Output(1, output_name="b"), dg.Output(2, output_name="a")


@dg.op(out=dg.Out(is_required=False))
def maybe():
    return None


@dg.op(out={"a": dg.Out(), "b": dg.Out()})
def half():
    yield dg.Output(1, "a")
    raise ValueError("the rest")


@dg.op(out={})
def no_outputs():
    record("no_outputs")


@dg.op
def show(context, value):
    record(context.op.name, value)


@dg.op
def named(**values):
    record(values)


@dg.op(ins={"x": dg.In(), "y": dg.In()})
def keywords(**values):
    record(values)


@dg.op
def unpicklable():
    return (number for number in range(2)), 1


def job_of(name, op):
    @dg.job(name=name)
    def _job():
        a, b = op()
        show.alias("first")(a)
        show.alias("second")(b)

    return _job


@dg.job
def others():
    no_outputs()
    a, b = as_outputs()
    keywords(x=a, y=b)


@dg.job
def returns_none():
    show(maybe())


jobs = [
    job_of("outputs_job", as_outputs),
    job_of("none_job", optional_none),
    job_of("crossed_job", crossed),
    job_of("half_job", half),
    others,
    returns_none,
]
defs = dg.Definitions(jobs=jobs)


def scenario(engine):
    assert engine.run_job("outputs_job").records == [["first", 1], ["second", 2]]
    for name in ("none_job", "crossed_job", "half_job", "others", "returns_none"):
        engine.run_job(name)
