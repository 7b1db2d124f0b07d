from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from tinybearing_compiler.graph import Tensor
from tinybearing_compiler.memory_plan import plan_memory
from tinybearing_compiler.schedule import Kernel, LayerGroup, Schedule, ScheduledKernel


def buffer(size):
    return Tensor("buffer", (size,), 1.0, 0)


def planned(first, kernels):
    return plan_memory(
        kernels, Schedule(first, tuple(scheduled.group for scheduled in kernels), kernels[-1].group.output)
    )


@st.composite
def networks(draw):
    sizes = st.integers(1, 300)
    buffers, kernels = [buffer(draw(sizes))], []
    for _ in range(draw(st.integers(1, 8))):
        inputs = (buffers[-1], *draw(st.lists(st.sampled_from(buffers), max_size=2)))
        buffers.append(buffer(draw(sizes)))
        kernel = Kernel(
            "",
            scratch_bytes=draw(st.integers(0, 50)),
            lead_bytes=draw(st.sampled_from([None, 0, 8, 100])),
            lead_is_exact=draw(st.booleans()),
        )
        kernels.append(ScheduledKernel(LayerGroup("group", (), inputs, buffers[-1]), kernel))
    return buffers, kernels


@given(networks())
def test_nothing_that_is_still_needed_is_overwritten(network):
    buffers, kernels = network
    plan = planned(buffers[0], kernels)
    for index, scheduled in enumerate(kernels):
        group, kernel = scheduled.group, scheduled.kernel
        later = {each for other in kernels[index + 1 :] for each in other.group.inputs}
        live = [each for each in buffers[: index + 1] if each in later or each in group.inputs]
        spans = {each: (plan.offsets[each], each.size) for each in (*live, group.output)}
        spans |= (
            {"scratch": (plan.scratch_offsets[index], kernel.scratch_bytes)} if kernel.scratch_bytes else {}
        )
        assert all(start % 4 == 0 and 0 <= start <= plan.arena_bytes - size for start, size in spans.values())
        for (one, (start, size)), (other, (other_start, other_size)) in combinations(spans.items(), 2):
            if start < other_start + other_size and other_start < start + size:
                assert other is group.output and one not in later
                assert size == max(each.size for each in group.inputs)
                lead = start - other_start
                assert lead == kernel.lead_bytes if kernel.lead_is_exact else lead >= kernel.lead_bytes


def test_a_chain_in_place_needs_one_buffer_and_its_leads():
    buffers = [buffer(1000) for _ in range(4)]
    kernels = [
        ScheduledKernel(LayerGroup("group", (), (buffers[i],), buffers[i + 1]), Kernel("", lead_bytes=8))
        for i in range(3)
    ]
    assert planned(buffers[0], kernels).arena_bytes <= 1000 + 3 * 8 + 12
