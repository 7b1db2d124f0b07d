"""The two ways a command ends early. Each message is one line that says what to do next."""


class InputError(Exception):
    """The user's file or option cannot be used: exit status 2."""


class JobError(Exception):
    """The input was fine but the job failed, as with a dead link or a parity mismatch: exit status 1."""
