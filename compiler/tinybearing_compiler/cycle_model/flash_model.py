"""The STM32F407's flash at 168 MHz: five wait states behind the two small caches of its accelerator.

Sizes follow ST's reference manual RM0090, "Adaptive real-time memory accelerator".
"""

from collections.abc import Iterable, Sequence

CLOCK_HZ = 168_000_000
WAIT_STATES = 5
LINE_BYTES = 16
INSTRUCTION_CACHE_LINES = 64
DATA_CACHE_LINES = 8

# A run of instructions, as each flash line that it touches and the cycles that it spends there.
LineVisits = Sequence[tuple[int, int]]

# The cached lines from the least recently used to the one being executed, and the cycles spent in that one.
_FetchState = tuple[tuple[int, ...], int]


def data_stalls(addresses: Iterable[int]) -> int:
    """The cycles lost to reads of constants from flash, starting with an empty cache."""
    cached = [-1] * DATA_CACHE_LINES
    misses = 0
    for address in addresses:
        line = address // LINE_BYTES
        if line == cached[-1]:
            continue
        if line in cached:
            cached.remove(line)
        else:
            misses += 1
            del cached[0]
        cached.append(line)
    return misses * WAIT_STATES


def fetch_stalls(trace: Iterable[int], visits: dict[int, LineVisits]) -> int:
    """The cycles lost to fetching the blocks of `trace`, starting with an empty cache."""
    # Loops bring the cache back to the same few states, so each transition is worked out once.
    states: list[_FetchState] = [((), 0)]
    numbers = {states[0]: 0}
    transitions: list[dict[int, tuple[int, int]]] = [{}]
    current = total = 0
    for block in trace:
        transition = transitions[current].get(block)
        if transition is None:
            state, stalls = _fetch(states[current], visits[block])
            if state not in numbers:
                numbers[state] = len(states)
                states.append(state)
                transitions.append({})
            transition = transitions[current][block] = (numbers[state], stalls)
        current, stalls = transition
        total += stalls
    return total


def _fetch(state: _FetchState, visits: LineVisits) -> tuple[_FetchState, int]:
    cached, cycles_in_line = list(state[0]), state[1]
    stalls = 0
    for line, cycles in visits:
        executing = cached[-1] if cached else None
        if line != executing:
            if line in cached:
                cached.remove(line)
            elif line - 1 == executing:
                # The prefetcher has been reading this line while the one before it ran.
                stalls += max(0, WAIT_STATES + 1 - cycles_in_line)
            else:
                stalls += WAIT_STATES
            cached.append(line)
            del cached[:-INSTRUCTION_CACHE_LINES]
            cycles_in_line = 0
        cycles_in_line += cycles
    return (tuple(cached), min(cycles_in_line, WAIT_STATES + 1)), stalls
