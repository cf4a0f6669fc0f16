import math

import pytest

from islands import InputError
from islands.inputs.columns.units import Units, read_unit


def test_a_unit_in_full():
    assert read_unit("km/h") == {
        "text": "km/h",
        "symbols": {"km": 1.0, "h": -1.0},
        "dimensions": {"length": 1.0, "time": -1.0},
        "scale": pytest.approx(1 / 3.6),
    }


@pytest.mark.parametrize(
    ("spellings", "dimensions", "scale"),
    [
        (
            ["m/s^2", "m/s**2", "m/s²", "m s-2", "m·s⁻²", "m/s2", "m.s^-2"],
            {"length": 1, "time": -2},
            1,
        ),
        (["°C", "degC", "K", "℃"], {"temperature": 1}, 1),
        (["°F"], {"temperature": 1}, 5 / 9),
        (["1/°C", "K^-1"], {"temperature": -1}, 1),
        (["g"], {"mass": 1}, 1e-3),
        (["µm", "μm", "um"], {"length": 1}, 1e-6),
        (["Å"], {"length": 1}, 1e-10),
        (["kΩ", "kohm"], {"mass": 1, "length": 2, "time": -3, "current": -2}, 1e3),
        (["J/(kg K)", "J/kg/°C"], {"length": 2, "time": -2, "temperature": -1}, 1),
        (["Hz^0.5", "Hz^(1/2)"], {"time": -0.5}, 1),
        (["Pas", "Pa s", "Ns/m2", "Ns m-2"], {"mass": 1, "length": -1, "time": -1}, 1),
        (["1/mPas"], {"mass": -1, "length": 1, "time": 1}, 1e3),
        (["Nm", "kNmm", "Ws", "joules"], {"mass": 1, "length": 2, "time": -2}, 1),
        (["Wm-2", "Wm⁻²"], {"mass": 1, "time": -3}, 1),
        (["amps", "amperes"], {"current": 1}, 1),
        (["hrs", "hours"], {"time": 1}, 3600),
        (["ms", "millisecs"], {"time": 1}, 1e-3),
        (["°", "deg"], {}, math.pi / 180),
        (["%", "percent"], {}, 0.01),
        (["1", "", "-", "rad", "m/m"], {}, 1),
    ],
)
def test_spellings(spellings, dimensions, scale):
    for text in spellings:
        unit = read_unit(text)
        assert (unit["dimensions"], unit["scale"]) == (
            dimensions,
            pytest.approx(scale, abs=0, rel=1e-9),
        ), text


@pytest.mark.parametrize(
    "text",
    [
        "blips",
        "m/",
        "(m",
        "m+s",
        "3 m",
        "9**9**9",
        "m^9^9^9",
        "(m^9)^9",
        "m^99",
        "m" * 99,
        "dBm",
        "pcs",
        "Nms",
        "m.x()",
    ],
)
def test_what_is_no_unit(text):
    with pytest.raises(InputError) as refusal:
        read_unit(text)
    assert len(str(refusal.value)) < 100


def test_units_from_headings_and_by_name():
    headings = ["v (m/s)", "T [°C]", "t / s", "a, b", "n (approx)", "x (m)", "unused"]
    units, notes = Units(["headings", "a, b=kg,x=km", {"unused": "s"}], headings).of(range(6))
    assert [unit and unit["text"] for unit in units] == ["m/s", "°C", "s", "kg", None, "km"]
    assert "'approx' is not a known unit" in notes[0] and notes[-1].endswith("any: n (approx)")


@pytest.mark.parametrize(
    ("given", "message"),
    [("z=m", "unknown column 'z'"), ("m/s", "NAME=VALUE"), ("headings", "none of the columns")],
)
def test_bad_options(given, message):
    with pytest.raises(InputError, match=message):
        Units(given, ["x", "y"]).of([0, 1])
