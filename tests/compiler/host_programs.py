"""Generated C and C++, compiled on the host and asked what it holds."""

import subprocess

AWKWARD_TEXTS = [
    'say "hi"',
    "*/ int x; /*",
    "<script>",
    "=1+1",
    "back\\",
    "what??/",
    "Außenring 外圈",
    "%s%n",
    "é7",
]


def output_of(compiler, files, folder):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    sources = [name for name in files if not name.endswith(".h")]
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", *sources, "-o", "main"], cwd=folder, check=True)
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout
