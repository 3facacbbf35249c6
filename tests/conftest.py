import gc
import os
import zlib

import pytest

# Small matrices gain nothing from BLAS threads, which would compete with the engine's.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "Agg"

# By default a tenth of the time goes on searching the libraries and the tests for garbage.
gc.set_threshold(100_000, 20, 100)


def left_to_ci(items):
    """The slow tests, and of those that are sampled all but the first case and one in five."""
    seen = set()
    for item in items:
        if item.get_closest_marker("slow"):
            yield item
        elif item.get_closest_marker("sampled"):
            # Not every fourth, since many tests cycle through their kinds of case.
            if item.function in seen and zlib.crc32(item.name.encode()) % 5:
                yield item
            seen.add(item.function)


def pytest_collection_modifyitems(items):
    if not os.environ.get("VLSI_SIM_SLOW_EXAMPLES"):
        for item in left_to_ci(items):
            item.add_marker(pytest.mark.skip("takes seconds: set VLSI_SIM_SLOW_EXAMPLES=1"))
    # One worker compiles the checked engine while another compiles the usual one for both.
    items.sort(key=lambda item: item.path.name != "test_checked.py")


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def typeset_each_formula_once():
    """Matplotlib would parse labels such as 10⁻³ anew for each figure: a third of its time."""
    from matplotlib.mathtext import MathTextParser

    parse, parsed = MathTextParser.parse, {}

    def parse_once(parser, text, dpi=72, prop=None, **options):
        key = (parser._output_type, text, dpi, prop and prop.copy(), *options.items())
        if key not in parsed:
            parsed[key] = parse(parser, text, dpi, prop, **options)
        return parsed[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MathTextParser, "parse", parse_once)
        yield
