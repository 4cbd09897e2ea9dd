"""The queue's order, bounds, leases and folding."""

import random

from hypothesis import given
from hypothesis import strategies as st

from streamclf.console import queue as module
from streamclf.console.queue import SAMPLED, UNCERTAIN, Item, Queue

NOTICE = "本店本周末全场家电八折优惠，会员另享积分加倍，欢迎新老顾客前来选购"


def item(number, margin, sampled=False, text=None):
    chance = random.Random(number)
    text = text or "".join(chr(chance.randrange(0x4E00, 0x9000)) for _ in range(12))
    return Item(f"t/0/{number}", str(number), number, sampled, margin, text)


def queue_of(items, labelled=()):
    queue = Queue(lambda source, _: source in labelled)
    offer(queue, items)
    return queue


def offer(queue, items):
    best_first = sorted(items, key=lambda one: -one.time if one.sampled else one.margin)
    return queue.add(best_first, lambda one: one.fill(one.text))


def drain(queue, session="tab", annotator="lin"):
    return list(iter(lambda: queue.take(session, annotator), None))


@given(st.lists(st.tuples(st.floats(0, 1), st.booleans()), max_size=40))
def test_closest_calls_come_first_and_every_fifth_is_sampled(kinds):
    items = [item(number, *kind) for number, kind in enumerate(kinds)]
    order = drain(queue_of(items))
    assert [one.margin for one in order if not one.sampled] == sorted(m for m, drawn in kinds if not drawn)
    assert [one for one in order if one.sampled] == [one for one in reversed(items) if one.sampled]
    drawn = sum(one.sampled for one in items)
    rounds = min(drawn, (len(items) - drawn) // 4)
    assert [one.sampled for one in order[: 5 * rounds]] == [False, False, False, False, True] * rounds


def test_it_keeps_the_closest_calls_and_the_newest_samples():
    chance = random.Random(0)
    items = [item(number, chance.random(), sampled=number % 4 == 0) for number in range(4000)]
    queue = queue_of([])
    fitted = [offer(queue, items[start : start + 1000]) for start in range(0, 4000, 1000)]
    assert fitted == [True, True, False, False]
    uncertain = sorted((one for one in items if not one.sampled), key=lambda one: one.margin)
    assert queue.uncertain() == uncertain[:UNCERTAIN]
    assert queue.sampled() == items[::4][::-1][:SAMPLED]


def test_a_flood_from_one_template_leaves_room_for_the_rest():
    flood = [item(number, 0.0, text=f"您的验证码是 {number}，请勿告诉他人") for number in range(3000)]
    other = item(3000, 0.9)
    queue = queue_of([*flood, other])
    assert len(queue) == 13
    assert other.source in queue


def test_two_annotators_never_hold_the_same_text(monkeypatch):
    queue = queue_of([item(0, 0.1, text=NOTICE), item(1, 0.2, True, NOTICE), item(2, 0.3)])
    assert queue.take("a", "lin").source == "t/0/0"
    assert [one.source for one in drain(queue, "b", "wei")] == ["t/0/2"]
    assert queue.hold("b", ["t/0/0", "t/0/2"]) == ["t/0/0"]
    queue.hold("a", [])
    assert queue.take("b", "wei").source == "t/0/0"

    # A tab that falls silent loses what it held.
    monkeypatch.setattr(module, "LEASE_SECONDS", -1)
    queue.hold("b", ["t/0/0", "t/0/2"])
    assert queue.take("a", "lin").source == "t/0/0"


def test_a_long_copy_is_given_up_once_its_text_is_known():
    queue = Queue(lambda *_: False)
    queue.add([item(0, 0.1, text=NOTICE), item(1, 0.2, text=NOTICE)], lambda _: None)
    first, second = queue.take("a", "lin"), queue.take("b", "wei")
    for one in (first, second):
        one.fill(NOTICE * 10)
    assert [queue.keep(first), queue.keep(second)] == [False, True]
    assert drain(queue, "a") == []


def test_a_skipped_text_goes_to_others_only():
    queue = queue_of([item(0, 0.1, text=NOTICE)])
    queue.skip("lin", ["t/0/0"])
    offer(queue, [item(1, 0.1, text=NOTICE)])
    assert drain(queue) == []
    assert queue.take("other", "wei")
    queue.hold("other", [])
    queue.unskip("lin", None)
    assert queue.take("tab", "lin")


def test_near_duplicates_fold_but_samples_stand_alone():
    texts = [
        NOTICE,
        NOTICE,
        NOTICE.replace("八", "七"),
        "【通知】" + NOTICE,
        NOTICE[:12] + "暂停营业，设备检修",
    ]
    queue = queue_of(
        [*(item(n, n / 10, text=text) for n, text in enumerate(texts)), item(9, 0, True, NOTICE + "！")]
    )
    assert {twin.id for twin in queue.fold("tab", "lin", queue.take("tab", "lin"))} == {"1", "2", "3"}
    rest = drain(queue)
    assert [one.id for one in rest] == ["4", "9"]
    queue.hold("tab", [])
    assert queue.fold("tab", "lin", rest[1]) == []
