import tracemalloc

from benchmarks.multi_assets import repository


def peak_memory(size):
    tracemalloc.start()
    try:
        repository(size)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_loading_takes_memory_in_proportion_to_the_outputs():
    repository(2)
    assert peak_memory(600) < 15 * peak_memory(60)
