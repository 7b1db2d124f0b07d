import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tinybearing_compiler.errors import InputError
from tinybearing_train.recipe import MAX_RECIPE_BYTES, Recipe, load_recipe, parse_recipe, shipped_recipes

# Format 1, which later releases must keep opening.
SAMPLE = """\
format_version = 1
view = "spectrum"
labels = ["healthy", "outer"]

[[data]]
where = { dataset = ["pumps"] }

[student]
network = "spectrum-student"
epochs = 3
"""


def test_the_stored_sample_opens_even_with_a_byte_order_mark():
    recipe = parse_recipe(SAMPLE.encode("utf-8-sig"))
    assert (recipe.student.epochs, recipe.data[0].where) == (3, {"dataset": ("pumps",)})


@pytest.mark.parametrize("name", shipped_recipes())
def test_a_shipped_recipe_survives_being_stored_in_a_model(name):
    recipe = load_recipe(name)
    assert Recipe.model_validate(recipe.as_provenance()) == recipe


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("epochs", "epoch", "student.epoch: no such setting"),
        ("where", "were", "data.0.were: no such setting"),
        ("epochs = 3", "epochs = 0", "student.epochs: .* 1"),
        ("epochs = 3", "epochs = 3\nwidth = 1e9", "student.width"),
        ("epochs = 3", "epochs = 3\nlearning_rate = nan", "student.learning_rate"),
        ("epochs = 3", "epochs = 3\nlosses = { mdd = 1 }", "'mdd' is not one of classification"),
        ("epochs = 3", "epochs = 3\nlosses = { distillation = 1 }", "teacher"),
        ("epochs = 3", "epochs = 3\nlosses = { mmd = 1 }", "other"),
        ('"spectrum"', '"stft"', "view: 'stft' is not one of"),
        ('"outer"', '"healthy"', "all different"),
        ("format_version = 1", "format_version = 2", "format_version"),
        ("[[data]]", '[[data]]\nsource = "tape"', "'tape' is not one of"),
        ("[[data]]", "[[data]]\nshare = 0.5", "one entry must have none"),
        ("[[data]]", "[[data]]\nstretch = [0.6, 0.4]", "from < to"),
        ("[student]", "[student", "not a TOML file"),
        ("epochs = 3", "epochs = " + "[" * 20_000, "not a TOML file"),
        ("[student]", "#" * MAX_RECIPE_BYTES, "up to 64 KiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_in_one_line(old, new, message):
    with pytest.raises(InputError, match=message) as caught:
        parse_recipe(SAMPLE.replace(old, new).encode())
    assert "\n" not in str(caught.value)


@settings(max_examples=200)
@given(
    st.integers(0, len(SAMPLE)),
    st.integers(0, 12),
    st.binary(max_size=4) | st.sampled_from([b"[]", b"{}", b"-1"]),
)
def test_a_damaged_recipe_opens_or_is_refused(start, length, inserted):
    content = SAMPLE.encode()
    with contextlib.suppress(InputError):
        assert parse_recipe(content[:start] + inserted + content[start + length :]).student.epochs >= 1
