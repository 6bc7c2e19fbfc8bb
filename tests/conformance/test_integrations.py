from tests.conformance.harness.suite import each_route


@each_route("integrations")
def test_case(suite, case, route):
    suite.check(case, route)
