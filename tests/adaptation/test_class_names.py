import re

import pytest
import stand_in
from support import settings, text, weights, write

import prior_ssvm

NAMES = ["kitten", "rocket", "violin", "turnip", "marble", "spider", "candle", "walrus"]


@pytest.fixture(params=["encoder", "n-grams"])
def encoder(request, monkeypatch):
    """Return the options for each way to read a name."""
    if request.param == "n-grams":
        return ()
    stand_in.install(monkeypatch)
    return "--encoder", stand_in.folder("encoder")


def one_each(labels, header="text,label\n"):
    return header + "".join(f"{name} is it,{x}\n" for name, x in zip(NAMES, labels, strict=True))


def test_a_class_starts_from_its_name(ssvm, encoder):
    """With so small a C the model is its prior, and a class's one example is another's name."""
    rows = "".join(f"{NAMES[n - 1]},{name}\n" for n, name in enumerate(NAMES))
    options = "-c", 1e-6, "--format", "documents", *encoder
    ssvm("learn", *options, "--name-prior", write("data", f"text,label\n{rows}"), "named")
    ssvm("learn", *options, "data", "plain")
    named, plain = (prior_ssvm.load(x).score(NAMES, NAMES) for x in ("named", "plain"))
    assert named > 0.7 > 0.3 > plain


def test_one_example_a_class_trains_and_its_options_repeat_it(ssvm, encoder):
    printed = ssvm("learn", *encoder, write("data", one_each(NAMES)), "model").out
    assert settings("model")["name-prior"] == "yes"
    ssvm("learn", *encoder, *re.search(r"Using: (.*) \(", printed)[1].split(), "data", "again")
    assert text("again") == text("model")


@pytest.mark.parametrize(
    "labels",
    [range(8), [f"LABEL_{n}" for n in range(8)], "ABCDEFGH", NAMES[3:] + NAMES[:3]],
    ids=["numbers", "codes", "letters", "misleading"],
)
def test_names_that_say_nothing_change_nothing(ssvm, encoder, labels):
    ssvm("learn", *encoder, write("data", one_each(labels)), "model")
    ssvm("learn", *encoder, "--no-name-prior", "data", "plain")
    assert weights("model") == weights("plain")


def test_a_priors_classes_keep_their_own_weights(ssvm, encoder):
    ssvm("learn", *encoder, write("data", one_each(NAMES)), "prior")
    write("target", "text,label\nit is a thing,banjo\n")
    ssvm("adapt", "--prior", "prior", "-c", 1e-9, "--name-prior", "target", "model")
    before, after = weights("prior"), weights("model")
    assert [after[key] for key in before] == pytest.approx(list(before.values()), abs=1e-3)
    assert max(value for (_, label), value in after.items() if label == "banjo") > 10


@pytest.mark.parametrize("is_set", [False, True])
def test_a_word_that_only_a_name_has_leads_to_its_class(is_set):
    classes = [f"{name}_{name[::-1]}" for name in NAMES]
    labels = [[x] for x in classes] if is_set else classes
    model = prior_ssvm.train([f"{name} is it" for name in NAMES], labels)
    assert model.predict([f"{name[::-1]}" for name in NAMES]) == labels


@pytest.mark.parametrize("header", ["label\tdescription\n", ""])
def test_a_file_of_descriptions_is_a_classifier(ssvm, header):
    names = [a + b for a in NAMES for b in NAMES[:4]]
    rows = "".join(f"{name}\tall about the {name[::-1]} here\n" for name in names)
    assert "warning: data: " not in ssvm("learn", write("data", header + rows), "model").err
    assert prior_ssvm.load("model").predict([f"my {names[5][::-1]}"]) == [names[5]]
    assert "one example" in ssvm("learn", "--calibrate", "data", "model").err


def test_a_column_of_ids_is_still_no_class(ssvm):
    write("data", "".join(f"id{n}\tall about the thing {n} here\n" for n in range(30)))
    assert "a class of its own" in ssvm("learn", "data", "model", status=1).err
    ssvm("learn", "--label-column", 1, "data", "model")
