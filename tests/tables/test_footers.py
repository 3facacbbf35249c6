import pytest

from vlsi_sim import InputError
from vlsi_sim.tables import parse_table


def values(labels):
    rows = [f"{label},{index}.5,{index * index}" for index, label in enumerate(labels)]
    table = parse_table("\n".join(["corner,a,b", *rows]))
    return table.column("b").numbers().values.tolist()


@pytest.mark.parametrize("order", [("typ", "min", "max"), ("min", "typ", "max"), ("ss", "mean")])
def test_corners_that_are_named_like_summaries_are_data(order):
    labels = [label for label in order for _ in range(5)]
    assert values(labels) == [index**2 for index in range(len(labels))]


def test_a_real_summary_is_left_out():
    assert values(["r1", "r2", "r3", "Min", "Max", "Mean"]) == [0, 1, 4]


def test_a_lone_min_and_max_are_asked_about():
    with pytest.raises(InputError, match="may be a corner or a summary"):
        values(["typ", "ss", "min", "max"])
