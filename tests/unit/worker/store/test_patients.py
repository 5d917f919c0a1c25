from datetime import date

import pytest

from worker.store.patients import DETAILS, display_name, filled_in, may_be_another_person

ANN = dict.fromkeys(DETAILS, "") | {
    "patient_id": "F-2041",
    "patient_issuer": "NORTH",
    "patient_name": "Müller^Ann",
    "birth_date": date(1971, 3, 4),
    "sex": "F",
    "age_years": 55,
    "accession": "A1",
}
NO_ID = {"patient_id": "--", "birth_date": None}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"patient_id": "F-2042"}),
        ({}, {"patient_issuer": "SOUTH"}),
        ({}, {"patient_name": "Müller^Anna"}),
        ({}, {"patient_name": "Müller^B"}),
        ({}, {"birth_date": date(1971, 4, 3)}),
        ({}, {"sex": "M"}),
        ({}, {"birth_date": None, "age_years": 30}),
        ({"patient_name": "Zhang^Wei=张^伟"}, {"patient_name": "Zhang^Wei=张^薇"}),
        ({"patient_name": "Li^Yue"}, {"patient_name": "Li^Yu"}),
        ({"patient_name": "王^伟"}, {"patient_name": "王^伟明"}),
        ({"patient_name": "김^이"}, {"patient_name": "김^일"}),
        (NO_ID, NO_ID | {"patient_name": "Müller"}),
        (NO_ID, NO_ID | {"accession": "A2"}),
    ],
)
def test_a_difference_that_may_mean_another_person_is_a_conflict(first, second):
    assert may_be_another_person(ANN | first, ANN | second)
    assert may_be_another_person(ANN | second, ANN | first)


@pytest.mark.parametrize(
    "change",
    [
        *({name: ""} for name in ("patient_id", "patient_issuer", "patient_name", "sex", "accession")),
        *({"patient_id": text} for text in ("--", "0000", "UNKNOWN", "f-2041 ")),
        *({"patient_name": text} for text in ("MULLER^ANN^^^", "Mueller, Ann", "Ann Müller", "Müller^A.")),
        *({"patient_name": text} for text in ("Müller^Ann^Marie^Dr", "Müller^Ann=ミュラー^アン")),
        {"birth_date": None, "age_years": 54},
        {"birth_date": date(1900, 1, 1), "age_years": None},
        {"accession": "A2", "description": "US NECK"},
    ],
)
def test_filling_in_or_tidying_a_value_is_not(change):
    assert not may_be_another_person(ANN, ANN | change)
    assert not may_be_another_person(ANN | change, ANN)


def test_a_study_takes_the_fuller_of_two_identities():
    sparse = ANN | NO_ID | {"patient_name": "Müller^A", "sex": "", "age_years": None}
    assert filled_in(sparse, ANN) == filled_in(ANN, sparse) == ANN


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Gray^Anna^^Dr", "Gray, Dr Anna"),
        ("Doe^Jane^Q^Dr^PhD", "Doe, Dr Jane Q PhD"),
        ("Zhang^Wei=张^伟", "Zhang, Wei=张, 伟"),
        ("Anna Gray", "Anna Gray"),
        ("^^^^", "No name"),
    ],
)
def test_a_name_is_listed_by_family_with_its_title_before_the_given_name(name, shown):
    assert display_name(name) == shown
