"""The one rule for a speed or a bearing that is stated more than once."""

from hypothesis import given
from hypothesis import strategies as st

from tinybearing.bearings import BEARINGS
from tinybearing.machine import Machine, settle_machine

machines = st.builds(
    Machine.of, st.none() | st.integers(300, 6000), st.none() | st.sampled_from(list(BEARINGS.values()))
)


def first_stated(*values):
    return next((value for value in values if value), 0)


@given(machines, machines, machines)
def test_typed_outranks_stored_and_stored_outranks_the_board(typed, stored, board):
    settled = settle_machine(typed, stored, board)
    assert settled.rpm == first_stated(typed.rpm, stored.rpm, board.rpm)
    with_bearing = [machine for machine in (typed, stored, board) if machine.bpfo_q16]
    assert settled.orders == [*with_bearing, Machine()][0].orders


@given(machines, machines)
def test_among_several_recordings_each_keeps_its_own_speed(typed, stored):
    settled = settle_machine(typed, stored, one_of_several=True)
    assert settled.rpm == first_stated(stored.rpm, typed.rpm)
    assert settled.orders == settle_machine(typed, stored).orders
