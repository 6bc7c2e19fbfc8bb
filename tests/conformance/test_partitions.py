from tests.conformance.harness.suite import each_route


@each_route("partitions")
def test_case(suite, case, route):
    suite.check(case, route)
