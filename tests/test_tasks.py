import time

from hypothesis import given
from hypothesis import strategies as st

from navqa.errors import RecordError
from navqa.stages import Shard, run_stage
from navqa.tasks import Pace, finished, ordered_map, run_tasks, together


@given(st.lists(st.integers(0, 9), max_size=30), st.integers(1, 5), st.integers(1, 4))
def test_every_task_ends_once_and_in_order_whatever_the_pace(numbers, batch, workers):
    def doubled(items):
        return [RecordError("three") if item == 3 else 2 * item for item in items]

    def task(number):
        first = yield from together(doubled, [number] * (number % 3 + 1))
        return first if number % 2 else (yield from together(doubled, first[:1]))

    results = [
        str(one) if isinstance(one, RecordError) else one for one in run_tasks(map(task, numbers), Pace(batch, workers))
    ]
    assert results == ["three" if n == 3 else [2 * n] * (n % 3 + 1) if n % 2 else [4 * n] for n in numbers]


def test_a_costly_call_waits_until_its_batch_is_whole():
    sizes = []

    def costly(items):
        sizes.append(len(items))
        return items

    def task(steps):
        for _ in range(steps):
            yield from together(list, [0])
        return (yield from together(costly, [steps], costly=True))

    assert list(run_tasks(map(task, range(5)), Pace(3))) == [[0], [1], [2], [3], [4]]
    assert sizes == [3, 2]


def test_a_slow_item_keeps_its_place():
    assert list(ordered_map(lambda wait: time.sleep(wait) or wait, [0.05, 0, 0.01], 3)) == [0.05, 0, 0.01]


def test_a_stage_retries_its_own_errors_and_passes_on_others():
    records = [{"error": {"stage": "mine", "cause": "x"}}, {"error": {"stage": "theirs", "cause": "y"}}]
    done = list(run_stage("mine", lambda record: finished(record | {"done": True}), records, Pace()))
    assert done == [{"done": True}, records[1]]


@given(st.lists(st.sampled_from("abcdefg"), max_size=30), st.integers(1, 5))
def test_shards_divide_the_movies_evenly_and_a_second_shard_changes_nothing(movies, count):
    records = [{"movie": movie, "n": n} for n, movie in enumerate(movies)]
    shares = [list(Shard(index, count).select(records)) for index in range(count)]
    assert sorted(record["n"] for share in shares for record in share) == list(range(len(movies)))
    sizes = [len({record["movie"] for record in share}) for share in shares]
    assert sum(sizes) == len(set(movies))
    assert max(sizes) - min(sizes) <= 1
    assert list(Shard(1, 3).select(shares[0])) == shares[0]
