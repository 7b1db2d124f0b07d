"""A name has one meaning in the whole source, so that a reader never has to ask which is meant."""

import re
from collections import Counter
from pathlib import Path

SOURCE_FOLDERS = ("compiler", "core", "train", "export", "host_tools", "cli")


def test_no_two_classes_share_a_name():
    root = Path(__file__).resolve().parents[1]
    texts = (path.read_text("utf-8") for folder in SOURCE_FOLDERS for path in (root / folder).rglob("*.py"))
    names = Counter(name for text in texts for name in re.findall(r"^class (\w+)", text, re.MULTILINE))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
