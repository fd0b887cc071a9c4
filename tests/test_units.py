import pytest

from tvp_gpu_tools.contract.units import in_words, metres_in, number_in


@pytest.mark.parametrize(
    ("metres", "spellings"),
    [
        (1.8796, ["6'2\"", "6' 2''", "6\u20192\u201d", "6 ft 2", "6 feet 2 inches", "6ft. 2in.", "74 in", "6-foot-2"]),
        (
            1.5,
            [
                "1,5 m",
                "1.5m",
                "150 CM",
                "1500 mm",
                "1 500 mm",
                "1.500 m",
                "1m50",
                "1 m 50 cm",
                "1.5",
                " 1½ metres",
                "1\xa0m\xa050",
            ],
        ),
        (0.8001, ['31 1/2"', "31½ in", "31.5 inches"]),
    ],
)
def test_a_length_reads_the_same_however_it_is_typed(metres, spellings):
    assert [metres_in(text) for text in spellings] == pytest.approx([metres] * len(spellings))


@pytest.mark.parametrize(
    "text", ["1,500 mm", "1.500 mm", "1m8", "2 cm 3 m", "6 ft 14", "tall", "2 kg", "1.2.3 m", "", "1/0 m"]
)
def test_a_doubtful_length_is_refused(text):
    with pytest.raises(ValueError, match=r"could be|more than one way|is not a"):
        metres_in(text)


def test_grouped_digits_are_read_only_where_they_are_sure():
    assert [number_in(text) for text in ("0,125", "1,234.5", "1,234,567", "1.234")] == [0.125, 1234.5, 1234567, 1.234]
    assert number_in("1,234", decimal_comma=True) == 1.234
    with pytest.raises(ValueError, match="could be 1234"):
        number_in("1.234", decimal_comma=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((0.8634, "m", [0.79, 0.95]), "0.86 m (34 in; 90% range 0.79 to 0.95 m)"),
        ((2.137, "m", [1.62, 2.71]), "2.1 m (6 ft 11 in; 90% range 1.6 to 2.8 m)"),
        ((6.4, "feet", [5.1, 8.2]), "6.4 feet (1.95 m; 90% range 5.1 to 8.2 feet)"),
        ((0.826, "m", [0.6, 1.1]), "0.83 m (33 in; 90% range 0.60 to 1.10 m)"),
        ((7.3, None, [4.5, 11.2]), "7.3 (90% range 4.5 to 11.2)"),
        ((23.4, "m", [17.0, 31.0]), "23 m (75 ft; 90% range 17 to 31 m)"),
        ((1.2345, None, None), "1.23"),
        ((0.0, "m", [0.0, 0.0]), "0.00 m (0.0 in; 90% range 0.00 to 0.00 m)"),
    ],
)
def test_a_summary_gives_both_systems_to_the_digits_that_its_range_supports(arguments, words):
    assert in_words(*arguments) == words


def test_tools_take_lengths_with_units(engine, image):
    def fit(item):
        return engine.call("will_fit", {"image": image, "item": item, "space": "desk"})["answer"]["needed_m"]

    assert fit("82 1/2 in") == pytest.approx(2.0955, abs=1e-3)
    assert fit("cabinet") == pytest.approx(0.9, rel=0.15)
    known = {"reference": {"label": "desk", "side": "height", "length_m": "150 cm"}}
    assert engine.call("measure", {"image": image, "label": "desk", "known": known})["answer"]["height_m"] == 1.5
