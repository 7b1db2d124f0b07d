"""x"""


def completed_machine(view, recording, machine, last_rpm=0):
    return machine
