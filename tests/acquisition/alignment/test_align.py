from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import pyxdf
from hypothesis import given
from hypothesis import strategies as st

from acquisition.alignment import align
from acquisition.streams import Stamps, StreamSpec
from benchmarks.clock_fit import error, fast_streams, run
from benchmarks.links import (
    DELAY,
    E4,
    EMOTIBIT,
    Stamping,
    simulate,
    simulate_emotibit,
    through_oscilloscope,
)


def aligned(arrival, *, device=np.nan, offset=np.nan, counter=-1, link=0, values=None, **spec):
    size = len(arrival)
    stamps = Stamps(
        np.asarray(arrival, float),
        *(np.broadcast_to(row, size).astype(float) for row in (device, offset)),
        *(np.broadcast_to(row, size).astype(np.int64) for row in (counter, link)),
    )
    spec = StreamSpec(**{"name": "bvp", "unit": "", "nominal_rate": 64, "source": ""} | spec)
    return align(spec, np.arange(size, dtype=float) if values is None else values, stamps)


def radio(seconds=300, rate=64.01, size=11, jitter=0.04):
    """True sample times, each sample's packet number, and arrivals with no constant delay."""
    packets = int(seconds * rate / size)
    truth = np.arange(packets * size) / rate
    arrival = truth[size - 1 :: size] + np.random.default_rng(1).uniform(0, jitter, packets)
    return truth, np.arange(len(truth)) // size, np.repeat(np.maximum.accumulate(arrival), size)


def worst(stream, truth):
    return np.abs(stream.time - truth).max()


COUNTED = {"counter_period": 63, "packet_samples": 11}


@pytest.mark.parametrize("stamping", get_args(Stamping.__value__))
@pytest.mark.parametrize(("loss", "reconnects"), [(0, 0), (0.002, 0), (0.002, 3)])
def test_the_targets_are_met(stamping, loss, reconnects):
    for name, minutes in (("bvp", 10), ("eda", 55), ("temp", 55)):
        result = run(
            simulate(name, stamping, 500, minutes=minutes, loss=loss, reconnects=reconnects)
        )
        assert result.on_target, (name, result)


@pytest.mark.parametrize("stamping", get_args(Stamping.__value__))
@pytest.mark.parametrize("name", E4)
def test_rate_drift_gaps_and_residuals_are_stored(name, stamping):
    link = simulate(name, stamping, 501, loss=0.002)
    stream = align(link.spec, np.zeros(len(link.truth)), link.stamps)
    missing = np.rint(np.diff(link.truth) * link.rate) - 1
    assert stream.fit.drift_ppm == pytest.approx(1e6 * (link.rate / E4[name][0] - 1), abs=20)
    assert stream.fit.fitted_rate == pytest.approx(link.rate, rel=2e-5)
    assert stream.fit.lost_samples == missing.sum()
    assert len(stream.gaps) == pytest.approx(np.count_nonzero(missing), rel=0.05)
    assert 0.01 < stream.fit.residual_median < 0.045
    assert stream.residuals.min() > -0.001
    assert np.median(stream.time - link.truth) == pytest.approx(DELAY, abs=0.01)


@pytest.mark.parametrize("name", EMOTIBIT)
@pytest.mark.parametrize("loss", [0, 0.005])
def test_an_emotibits_uneven_bursts_give_its_true_rate_times_and_gaps(name, loss):
    for minutes in (2, 20):
        result = run(simulate_emotibit(name, 500, minutes=minutes, loss=loss))
        assert result.on_emotibit_target, result
        assert result.rate_error < 200 / minutes
        assert -3 <= result.surplus_gaps <= 0  # two losses in quick succession may be listed as one


@pytest.mark.parametrize(("tag", "rate"), [("PG", 25), ("AX", 25), ("EA", 15), ("T1", 7.5)])
@pytest.mark.parametrize("loss", [0, 0.005])
def test_a_real_emotibits_packet_times(data, tag, rate, loss):
    lines = (data / "emotibit/raw-recording.csv").read_text().splitlines()
    sends, rows = [], []
    for millis, _, count, kind, *_ in (line.split(",") for line in lines):
        if kind == "PI":  # which leads each send; it leaves after the newest sample in it
            sends.append(0)
        if kind in ("PI", "EA", "T1", "AX"):
            sends[-1] = max(sends[-1], int(millis) / 1000)
        if kind == tag:
            rows.append((len(sends) - 1, int(millis) / 1000, int(count)))
    packet, stamp, count = np.array(rows).T
    line = np.polyfit(np.cumsum(count) - 1, stamp, 1)
    truth = np.polyval(line, np.arange(count.sum()))
    packet = np.repeat(packet, count.astype(int)).astype(int)
    for seed in range(10):
        random = np.random.default_rng(seed)
        result = run(through_oscilloscope(tag, rate, truth, packet, np.array(sends), random, loss))
        assert result.on_emotibit_target, (seed, result)


def test_fast_streams_are_fitted_whatever_their_stamps():
    assert len(list(fast_streams(1))) == 3


@pytest.mark.parametrize("lost_packets", [1, 62, 63, 64, 126, 500])
def test_an_outage_of_any_length_is_one_gap_though_the_counter_wraps(lost_packets):
    truth, packet, arrival = radio()
    kept = (packet < 600) | (packet >= 600 + lost_packets)
    stream = aligned(arrival[kept], counter=packet[kept] % 63, **COUNTED)
    assert worst(stream, truth[kept]) < 0.002
    assert stream.fit.lost_samples == 11 * lost_packets
    assert stream.gaps == pytest.approx(stream.time[None, 6599:6601])


@pytest.mark.parametrize("counted", [True, False])
@pytest.mark.parametrize("seconds", [0.3, 2, 30])
@pytest.mark.parametrize("start", [0, 100])
def test_a_stall_whose_backlog_arrives_is_no_gap(counted, seconds, start):
    truth, packet, arrival = radio()
    stalled = (arrival > start) & (arrival < start + seconds)
    arrival[stalled] = start + seconds + 0.02 * (packet[stalled] - packet[stalled][0])
    arrival = np.maximum.accumulate(arrival)
    stream = aligned(arrival, counter=packet % 63, **COUNTED) if counted else aligned(arrival)
    assert worst(stream, truth) < 0.002
    assert not len(stream.gaps)


def test_a_late_packet_just_before_a_loss_does_not_drag_the_next_stretch_down():
    truth, packet, arrival = radio(900, 4, 6)
    arrival[packet == 299] += 1.1
    kept = packet != 300
    assert worst(aligned(arrival[kept], nominal_rate=4), truth[kept]) < 0.002


@pytest.mark.parametrize("wrong", [-1, 5, 20])
def test_a_wrong_counter_harms_only_its_own_packet(wrong):
    truth, packet, arrival = radio()
    stream = aligned(arrival, counter=(packet + wrong * (packet == 700)) % 63, **COUNTED)
    assert np.abs(stream.time - truth)[packet != 700].max() < 0.04


def test_a_reconnect_is_a_gap_and_nothing_is_smoothed_across_it():
    truth, packet, arrival = radio()
    resumed = packet >= 900
    counter = np.where(resumed, packet - 900, packet) % 63
    stream = aligned(arrival + 0.006 * resumed, counter=counter, link=resumed, **COUNTED)
    assert worst(stream, truth + 0.006 * resumed) < 0.001
    assert (stream.fit.segments, len(stream.gaps)) == (2, 1)


def test_a_rate_that_wanders_is_followed():
    truth, packet, arrival = radio(3300)
    warming = 0.05 * (truth / 3300) ** 2
    arrival += np.repeat(warming[10::11], 11)
    assert worst(aligned(arrival, counter=packet % 63, **COUNTED), truth + warming) < 0.002


def test_a_few_seconds_keep_the_nominal_rate():
    truth, _, arrival = radio(3)
    stream = aligned(arrival)
    assert stream.fit.fitted_rate == 64
    assert worst(stream, truth) < 0.01


@pytest.mark.parametrize("size", [1, 3, 11, 40])
@pytest.mark.parametrize("chunked", [False, True])
def test_loss_is_inferred_from_a_bridges_stamps_whatever_its_packets_hold(size, chunked):
    truth, packet, arrival = radio(size=size, jitter=0.002 * min(size, 20))
    place = np.arange(len(truth)) % size
    stamps = arrival - (size - 1 - place) / 64 if chunked else arrival + 2e-5 * place
    kept = ~np.isin(packet, [100, 250, 251])
    stream = aligned(arrival[kept] + 0.3, device=stamps[kept] + 900, offset=-900)
    assert worst(stream, truth[kept]) < 0.003
    assert (stream.fit.lost_samples, len(stream.gaps)) == (3 * size, 2)


def test_packets_regrouped_into_other_chunks_are_not_taken_for_losses():
    truth, _, arrival = radio()
    size = len(truth) // 132 * 132
    stream = aligned(np.repeat(arrival[11:size:12], 12))
    assert worst(stream, truth[:size]) < 0.005
    assert not len(stream.gaps)


def test_a_last_packet_that_is_late_is_no_gap():
    truth, packet, arrival = radio()
    stream = aligned(arrival + 0.76 * (packet == packet[-1]))
    assert worst(stream, truth) < 0.002
    assert not len(stream.gaps)


@pytest.mark.parametrize("rate", [64, 32, 4])
@pytest.mark.parametrize("held_up", ["sender", "reader"])
def test_a_computer_that_is_busy_as_the_recording_ends_gives_no_gap(rate, held_up):
    for seed in range(20):
        random = np.random.default_rng(seed)
        waits = 0.02 + random.exponential(0.002, 2000)
        waits[-random.integers(1, 15)] += random.uniform(0.1, 2) * (held_up == "sender")
        sends = np.cumsum(waits)
        reads = sends.copy()
        reads[-6:] += np.sort(random.uniform(0, 0.3, 6)) * (held_up == "reader")
        truth = np.arange(int(sends[-1] * rate)) / rate
        arrival = reads[np.searchsorted(sends, truth)]
        stream = aligned(arrival, device=1.7e9 + truth, nominal_rate=rate)
        assert worst(stream, truth) < 0.02
        assert not len(stream.gaps)


def test_a_computer_that_stays_a_little_slow_after_a_stall_gives_a_fast_sender_no_gap():
    waits = 0.02 + np.random.default_rng(0).exponential(0.002, 2000)
    waits[1500] += 0.5
    sends = np.cumsum(waits)
    truth = np.arange(int(sends[-1] * 64)) / 64
    arrival = (sends + 0.012 * (sends > sends[1499]))[np.searchsorted(sends, truth)]
    assert not len(aligned(arrival, device=1.7e9 + truth).gaps)


@pytest.mark.parametrize(("wait", "lost"), [(0.02, 0), (0.05, 0), (0.1, 0), (0.03, 1)])
def test_a_computer_that_gets_busy_and_stays_so_has_only_its_true_gaps(wait, lost):
    truth, packet, arrival = radio(60, jitter=0.02)
    kept = (packet != 300) | (not lost)
    for seed in range(20):
        random = np.random.default_rng(seed)
        busy = random.gamma(3, wait / 3, packet[-1] + 1)[packet] * (truth > random.uniform(10, 45))
        stream = aligned(np.maximum.accumulate(arrival + busy)[kept])
        assert len(stream.gaps) == lost, seed
        assert worst(stream, truth[kept]) < wait


def test_a_few_packets_of_which_half_are_late_keep_their_rate():
    truth, sizes = np.arange(44) / 4, [8, 8, 8, 8, 8, 4]
    late = np.array([0, 0.53, 0.018, 0.79, 0.406, 0.077])
    arrival = np.repeat(truth[np.cumsum(sizes) - 1] + late, sizes)
    stream = aligned(arrival, device=1.7e9 + truth, nominal_rate=4)
    assert worst(stream, truth) < 0.002
    assert not len(stream.gaps)


def test_a_long_loss_just_before_the_end_is_still_a_gap():
    truth, packet, arrival = radio()
    kept = (packet < packet[-1] - 20) | (packet > packet[-1] - 3)
    stream = aligned(arrival[kept])
    assert worst(stream, truth[kept]) < 0.04
    assert len(stream.gaps) == 1


@pytest.mark.parametrize("size", [6, 11])
def test_reads_in_mid_packet_and_an_end_there_give_no_gap(size):
    truth, packet, arrival = radio(120, size=size)
    arrival += 0.012 * ((packet % 30 == 0) & (np.arange(len(truth)) % size == size - 1))
    for end in range(-size, 0):
        stream = aligned(arrival[:end], device=1.7e9 + np.arange(len(truth))[:end] / 64)
        assert worst(stream, truth[:end]) < 0.002
        assert not len(stream.gaps)


@pytest.mark.parametrize("rate", [63.99, 64.01])
def test_a_count_on_the_lsl_clock_loses_its_drift_and_keeps_its_start(rate):
    truth, _, arrival = radio(900, rate)
    stream = aligned(arrival + 0.2, device=900 + np.arange(len(truth)) / 64, offset=-900)
    assert worst(stream, truth) < 0.002
    assert stream.fit.fitted_rate == pytest.approx(rate, rel=1e-5)


FAULTS = {
    "step back": lambda sent: sent - 25 * (sent > 100),
    "small step back": lambda sent: sent - 3 * (sent > 100),
    "freeze": lambda sent: np.minimum(sent, 275),
    "passing freeze": lambda sent: np.where((sent > 100) & (sent < 125), 100, sent),
    "never moving": lambda sent: np.full(len(sent), sent[0]),
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize(("rate", "size"), [(64, 11), (64, 1), (4, 6), (4, 1)])
@pytest.mark.parametrize("on_arrival", [True, False])
def test_lsl_stamps_that_step_back_or_freeze_move_no_sample(fault, rate, size, on_arrival):
    truth, _, arrival = radio(rate=rate, size=size, jitter=0.002 * size)
    sent = fault(arrival if on_arrival else truth)
    stream = aligned(arrival, device=sent + 900, offset=-900, nominal_rate=rate)
    assert worst(stream, truth) < 0.005
    assert not len(stream.gaps)


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
@pytest.mark.parametrize("offset", [-900, np.nan])
@pytest.mark.parametrize("declared", [0, 1])
def test_nor_do_they_move_an_irregular_or_unsteady_one(fault, offset, declared):
    truth = np.cumsum(0.8 + 0.2 * np.sin(np.arange(400) / 9))
    sent = fault(truth) + 900
    stream = aligned(truth + 0.01, device=sent, offset=offset, name="x", nominal_rate=declared)
    assert error(stream.time, truth) < 0.02


@pytest.mark.parametrize("seconds", [3, 300])
def test_true_sample_times_are_kept_and_skipped_samples_show(seconds):
    truth, _, arrival = radio(seconds)
    kept = ~np.isin(np.arange(len(truth)), [40, *range(100, 120)])
    stream = aligned(arrival[kept] + 0.2, device=truth[kept] + 900, offset=-900)
    assert worst(stream, truth[kept]) < 1e-9
    assert stream.gaps == pytest.approx(truth[[[39, 41], [99, 120]]])
    assert stream.fit.lost_samples == 21
    assert stream.fit.fitted_rate == pytest.approx(64.01)


@pytest.mark.parametrize("step", [-3600, -1, -0.3, 0.7, 1, 3600])
@pytest.mark.parametrize("offset", [np.nan, -1.7e9])
@pytest.mark.parametrize("when", [100, 100.05])
def test_a_step_of_the_devices_clock_moves_no_sample(step, offset, when):
    truth, _, arrival = radio(rate=64)
    stream = aligned(arrival, device=1.7e9 + truth + step * (truth > when), offset=offset)
    assert worst(stream, truth) < 0.002
    assert not len(stream.gaps)


def test_counted_stamps_that_drift_hide_loss_and_restart_are_mapped_through_arrivals():
    truth, packet, arrival = radio(900, rate=64.019)
    kept = (packet != 1000) & ((packet < 3000) | (packet > 3100))
    count = np.arange(kept.sum())
    count[packet[kept] > 3100] -= np.argmax(packet[kept] > 3100)
    stream = aligned(arrival[kept], device=count / 64)
    assert worst(stream, truth[kept]) < 0.002
    assert (len(stream.gaps), round(stream.fit.drift_ppm)) == (2, pytest.approx(297, abs=2))


def test_one_sample_missing_from_counted_stamps_is_a_gap():
    truth, _, arrival = radio()
    kept = np.arange(len(truth)) != 5000
    stream = aligned(arrival[kept], device=1.7e9 + np.flatnonzero(kept) / 64)
    assert worst(stream, truth[kept]) < 0.002
    assert stream.fit.lost_samples == 1


@pytest.mark.parametrize("declared", [16, 64])
@pytest.mark.parametrize("stamping", ["arrival", "lsl", "unix"])
def test_a_wrongly_declared_rate_is_measured(stamping, declared):
    link = simulate("acc", stamping, 502, minutes=5)
    spec = link.spec.model_copy(update={"nominal_rate": declared})
    stream = align(spec, np.zeros((len(link.truth), 3)), link.stamps)
    assert worst(stream, link.truth + DELAY) < 0.005
    assert stream.fit.fitted_rate == pytest.approx(32, rel=1e-3)
    assert f"{declared} Hz is wrong" in stream.fit.method
    assert not len(stream.gaps)


@pytest.mark.parametrize("name", ["ibi", "hr", "lsl_beats"])
def test_beats_that_are_declared_regular_are_not_smoothed(name):
    steps = np.arange(600)
    beats = np.cumsum(0.8 + 0.1 * np.sin(steps / 9) + 0.03 * np.sin(steps * 1.3))
    stream = aligned(beats + 0.01, device=beats, offset=0, name=name, nominal_rate=1)
    assert worst(stream, beats) < 1e-9
    assert not len(stream.gaps)


def test_irregular_stamps_on_a_drifting_clock_that_restarts_follow_the_arrivals():
    random = np.random.default_rng(3)
    beats = np.cumsum(random.uniform(0.6, 1, 4000))
    device = (beats - 1000 * (beats > 1000)) * 1.0003
    arrival = beats + random.uniform(0, 0.17, len(beats))
    assert worst(aligned(arrival, device=device, name="ibi", nominal_rate=0), beats) < 0.04


def test_beats_that_share_a_packet_lie_their_intervals_apart():
    stream = aligned([1, 2, 2, 3], values=np.array([0.5, 0.6, 0.4, 0.9]), name="ibi")
    assert stream.time == pytest.approx([1, 1.6, 2, 3])


def test_text_keeps_its_stamps_unless_they_are_impossible():
    text = np.array(["go", "=1+1", "stop"], object)
    stream = aligned([1.1, 2.1, 3.1], device=[11, 9999, 13], offset=-10, values=text, name="cues")
    assert stream.time == pytest.approx([1, 2.1, 3])
    assert stream.values is text


def test_the_measured_delay_is_taken_off_times_and_gaps():
    _, packet, arrival = radio()
    plain, moved = (aligned(arrival[packet != 500], delay=delay) for delay in (0, 0.08))
    assert moved.time == pytest.approx(plain.time - 0.08)
    assert moved.gaps == pytest.approx(plain.gaps - 0.08)


def test_empty_and_single_sample_streams():
    assert aligned([]).time.shape == (0,)
    assert aligned([]).gaps.shape == (0, 2)
    assert aligned([4.5], delay=0.5).time == [4.0]


def test_a_real_unsteady_stream_keeps_its_stamps_and_its_gap_across_a_clock_reset(data):
    path = data / "xdf" / "clock_resets.xdf"
    raw, synced = (
        max(
            pyxdf.load_xdf(path, synchronize_clocks=sync, dejitter_timestamps=False)[0],
            key=lambda stream: len(stream["time_stamps"]),
        )
        for sync in (False, True)
    )
    sent, rate = synced["time_stamps"], float(raw["info"]["nominal_srate"][0])
    device = raw["time_stamps"]
    arrival = np.maximum.accumulate(sent) + 0.01
    stream = aligned(arrival, device=device, offset=sent - device, nominal_rate=rate)
    assert worst(stream, sent) < 1e-6
    assert np.diff(stream.gaps).max() == pytest.approx(np.diff(sent).max())
    assert stream.fit.fitted_rate == pytest.approx(93, abs=1)


ROW = st.tuples(
    st.sampled_from([0, 0, 1e-5, 1 / 64, 1 / 64, 0.17, 3, 1e4, -0.5]),
    st.sampled_from([1 / 64] * 8 + [0, -5, 1e9, 1e300]),
    st.integers(0, 62),
    st.sampled_from([0] * 12 + [1]),
    st.integers(1, 30),
)


@given(
    st.lists(ROW, max_size=40),
    st.sampled_from([0, 1e-6, 1, 64, 1e6]),
    st.sampled_from([0, 63]),
    st.sampled_from([np.nan, 0]),
    st.sampled_from([1, 1, 0, np.nan, np.inf]),
)
def test_any_stamps_give_every_sample_a_time_in_order(rows, rate, period, offset, scale):
    table = np.array(rows, float).reshape(-1, 5)
    waits, ticks, counter, reconnects, _ = np.repeat(table, table[:, 4].astype(int), axis=0).T
    with np.errstate(invalid="ignore"):
        device = np.cumsum(ticks) * scale
    stream = aligned(
        np.cumsum(waits),
        device=device,
        offset=offset,
        counter=counter,
        link=np.cumsum(reconnects),
        nominal_rate=rate,
        counter_period=period,
    )
    assert list(stream.values) == list(range(len(waits)))
    assert stream.time.shape == stream.residuals.shape == waits.shape
    assert np.isfinite(stream.time).all()
    assert (np.diff(stream.time) >= 0).all()
    assert np.isfinite([value for _, value in stream.fit if isinstance(value, float)]).all()


def test_the_raw_stamps_are_left_unchanged():
    link = simulate("bvp", "lsl", 503, minutes=1)
    spec = link.spec.model_copy(update={"delay": 0.1, "nominal_rate": 0})
    stamps = replace(link.stamps, arrival=link.stamps.arrival.copy())
    assert align(spec, np.zeros(len(link.truth)), stamps).stamps is stamps
    assert (stamps.arrival == link.stamps.arrival).all()
