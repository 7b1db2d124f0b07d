"""The stalls of a flash with wait states, behind a prefetcher and two small caches.

The caches are those of ST's ART accelerator, as its reference manual RM0090 describes them.
"""

from collections.abc import Iterable, Sequence

LINE_BYTES = 16
INSTRUCTION_CACHE_LINES = 64
DATA_CACHE_LINES = 8

# A run of instructions, as each flash line that it touches and the cycles that it spends there.
LineVisits = Sequence[tuple[int, int]]

# The cached lines from the least recently used to the one being executed, and the cycles spent in that one.
_FetchState = tuple[tuple[int, ...], int]


def data_stalls(addresses: Iterable[int], wait_states: int) -> int:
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
    return misses * wait_states


def fetch_stalls(trace: Iterable[int], visits: dict[int, LineVisits], wait_states: int) -> int:
    """The cycles lost to fetching the blocks of `trace`, starting with an empty cache."""
    # Loops bring the cache back to the same few states, so each transition is worked out once.
    states: list[_FetchState] = [((), 0)]
    numbers = {states[0]: 0}
    transitions: list[dict[int, tuple[int, int]]] = [{}]
    current = total = 0
    for block in trace:
        transition = transitions[current].get(block)
        if transition is None:
            state, stalls = _fetch(states[current], visits[block], wait_states)
            if state not in numbers:
                numbers[state] = len(states)
                states.append(state)
                transitions.append({})
            transition = transitions[current][block] = (numbers[state], stalls)
        current, stalls = transition
        total += stalls
    return total


def prefetch_stalls(cycles_in_line: int, wait_states: int) -> int:
    """The wait for the next line of code, which the prefetcher has been reading while this one ran."""
    return max(0, wait_states + 1 - cycles_in_line)


def _fetch(state: _FetchState, visits: LineVisits, wait_states: int) -> tuple[_FetchState, int]:
    cached, cycles_in_line = list(state[0]), state[1]
    stalls = 0
    for line, cycles in visits:
        executing = cached[-1] if cached else None
        if line != executing:
            if line in cached:
                cached.remove(line)
            elif line - 1 == executing:
                stalls += prefetch_stalls(cycles_in_line, wait_states)
            else:
                stalls += wait_states
            cached.append(line)
            del cached[:-INSTRUCTION_CACHE_LINES]
            cycles_in_line = 0
        cycles_in_line += cycles
    return (tuple(cached), min(cycles_in_line, wait_states + 1)), stalls
