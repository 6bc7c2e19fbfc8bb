"""rivers' own hooks on a step that the host wraps."""

import rivers as rs

from rivers_dagster import compat
from tests.in_rivers.support import resolved


def test_a_success_hook_asks_only_its_own_repository():
    called = []

    class Unreachable(rs.Resource):
        def setup(self):
            called.append("the other repository's resource")
            raise OSError("no route")

    other = compat.repository(assets=[rs.Asset(name="other")(lambda: None)], resources={"db": Unreachable()})

    @rs.Asset(hooks=[rs.Hook.success(lambda context: called.append(context.asset_name))])
    @compat.step
    def orders():
        yield rs.Output(1)

    resolved(compat.repository(assets=[orders], default_executor=rs.Executor.in_process())).materialize()
    assert called == ["orders"]
    other.shutdown()
