"""The stated limits on a recording. Past them it is refused before its samples are read."""

from tinybearing_compiler.errors import InputError

# Impacts ring a bearing's housing at kilohertz; a slower recorder misses most faults.
MIN_RATE_HZ = 4_000
# Below this it misses the faults that ring only above 3 kHz, so the user is warned.
AMPLE_RATE_HZ = 6_400
# These three lie well above what recorders give, and bound the work that one file can ask for.
MAX_RATE_HZ = 2_000_000
MAX_SECONDS = 24 * 3600
MAX_CHANNELS = 1024
# Rows that are not samples, such as totals, at the end of a table.
FOOTER_LINES = 20
# For what the format's library cannot read piece by piece.
MAX_LOADED_BYTES = 256 * 2**20


def check_loadable(size_bytes: int, what: str) -> None:
    if size_bytes > MAX_LOADED_BYTES:
        raise InputError(
            f"{what} is over the limit of {MAX_LOADED_BYTES // 2**20} MiB "
            "for data that must be loaded whole: save it as WAV, .npy or MATLAB 7.3"
        )


def check_channel_count(count: int) -> None:
    if count > MAX_CHANNELS:
        raise InputError(f"it has over {MAX_CHANNELS:,} channels: save one sample of each channel to a row")
