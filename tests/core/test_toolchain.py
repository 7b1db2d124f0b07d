from tinybearing.toolchain import cmsis_core_dir, find_renode


def test_cmsis_core_and_renode_are_found():
    assert (cmsis_core_dir() / "core_cm4.h").is_file()
    assert find_renode()[0].is_file()
