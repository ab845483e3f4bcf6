"""What the report says of simulated runs that died."""

import pytest
from programs import MS, Program, findings
from support import hindsight

KILLED, TERMINATED, ABORTED = "ending { signal: 9 }", "ending { signal: 15 }", "ending { signal: 6 }"


def faulting(status, duration=MS, ends=True):
    program = Program()
    program.launch("cleared", MS)
    program.wait()
    with program.range("forward"):
        program.launch("innocent", MS)
        culprit = program.launch("void ops::gather<float>(float*)", duration)
    program.wait("cudaStreamSynchronize", status=status)
    program.call("cudaFree", status=status)
    if not ends:
        culprit["duration"] = -1
        program.add("KERNEL", "never_ran", culprit["start"] + 1, -1, device=0, stream=7)
    return program


@pytest.mark.parametrize("ends", [True, False])
def test_the_first_failing_call_is_shown_with_the_kernels_in_flight(tmp_path, ends):
    path = faulting(700, ends=ends).write(tmp_path / "run.hind", ABORTED)
    found = findings(path)
    call, flight, likely, others = found["gpu-fault"]["evidence"]
    assert '"cudaStreamSynchronize" (#4,' in call and '"cudaDeviceSynchronize" (#1,' in flight
    assert likely.startswith('Likely at fault: kernel "gather" (#2,')
    assert "innocent" in others and "cleared" not in others and "display-watchdog" not in found
    assert hindsight("report", path).stdout.startswith("Post-mortem\n")


@pytest.mark.parametrize("status, display, duration, title", [
    (702, "off", 5000, "A kernel ran"), (719, "on", 2050, "Likely, a kernel ran"), (719, "off", 2050, None),
    (719, "on", 300, None), (700, "on", 2050, None)])
def test_the_display_watchdog_is_told_from_other_faults(tmp_path, status, display, duration, title):
    program = faulting(status, duration * MS)
    program.set("gpu.display", display)
    finding = findings(program.write(tmp_path / "run.hind")).get("display-watchdog")
    assert (finding and finding["title"][:len(title)]) == title


def test_what_was_open_is_listed_for_each_thread_and_stream(tmp_path):
    program = Program()
    program.add("RANGE", "epoch", 0, -1, tid=100)
    program.add("RANGE", "step 3", MS, -1, tid=100)
    program.add("RANGE", "prefetch", MS, -1, tid=101)
    program.add("KERNEL", "spin", 2 * MS, -1, device=0, stream=7)
    program.add("KERNEL", "behind", 3 * MS, -1, device=0, stream=7)
    program.add("RUNTIME_CALL", "cudaDeviceSynchronize", 4 * MS, -1, tid=100)
    lines = findings(program.write(tmp_path / "run.hind", TERMINATED))["unfinished-work"]["evidence"]
    assert [(line.split(":")[0], line.split('"')[1::2]) for line in lines] == [
        ("On GPU 0, stream 7", ["spin", "behind"]), ("On thread 100", ["cudaDeviceSynchronize", "step 3", "epoch"]),
        ("On thread 101", ["prefetch"])]


def stopped_job(folder, odd_rank, odd_ending, others_ending=TERMINATED):
    for rank in range(4):
        program = Program(pid=100 + rank)
        for _ in range(3):
            program.launch("backward", MS)
            program.launch("ncclDevKernel_AllReduce", MS)
        # The rank that goes wrong is not the first to make its last progress.
        program.launch("backward", 5 * MS if rank == odd_rank else MS)
        if rank != odd_rank and others_ending == TERMINATED:
            program.launch("ncclDevKernel_AllReduce", MS)["duration"] = -1
        program.write(folder / f"{rank}.hind", odd_ending if rank == odd_rank else others_ending, rank, 4)
    return findings(folder).get("first-to-stop")


@pytest.mark.parametrize("ending", [KILLED, TERMINATED, "ending { exit_status: 0 }"])
def test_the_rank_that_stopped_is_told_from_those_that_waited(tmp_path, ending):
    finding = stopped_job(tmp_path / "job", 2, ending)
    assert finding["title"] == "Likely, rank 2 stopped first and the others were only waiting for it"
    assert "Waiting in a collective: rank 0, rank 1, rank 3" in finding["evidence"]


def test_the_headline_is_of_the_rank_that_failed_and_not_of_those_told_to_stop(tmp_path):
    stopped_job(tmp_path / "job", 2, "ending { signal: 11 }")
    assert "SIGSEGV" in findings(tmp_path / "job")["abnormal-ending"]["title"]


def test_no_rank_is_blamed_when_all_wait_or_all_end_well(tmp_path):
    assert stopped_job(tmp_path / "hung", None, "")["title"] == "Every recorded rank was waiting in a collective"
    assert stopped_job(tmp_path / "well", None, "", "ending { exit_status: 0 }") is None


@pytest.mark.parametrize("recovers, ending, blamed", [(False, "ending { exit_status: 1 }", True),
                                                      (False, TERMINATED, False),
                                                      (True, "ending { exit_status: 1 }", False)])
def test_a_failed_allocation_is_blamed_only_if_the_program_then_gave_up(tmp_path, recovers, ending, blamed):
    program = Program()
    program.launch("forward", 500 * MS)
    program.wait()
    program.call("cudaMalloc", status=2)
    if recovers:
        program.launch("forward", 500 * MS)
    found = findings(program.write(tmp_path / "run.hind", ending))
    assert ("failed-before-ending" in found, "failed-calls" in found) == (blamed, not blamed)


@pytest.mark.parametrize("seconds, hung", [(600, True), (2, False)])
def test_a_kernel_that_stays_open_for_long_is_a_hang(tmp_path, seconds, hung):
    program = Program()
    program.launch("spin", MS)["duration"] = -1
    program.sample("gpu.power_w", 100, seconds * 1000 * MS)
    assert (list(findings(program.write(tmp_path / "run.hind", KILLED)))[0] == "hang") == hung


@pytest.mark.parametrize("seconds, ending, hung", [
    (13, TERMINATED, True), (13, "ending { exit_status: 0 }", False), (2, TERMINATED, False)])
def test_a_stall_on_the_host_that_lasts_until_the_end_is_a_hang(tmp_path, seconds, ending, hung):
    program = Program()
    program.add("RANGE", "step", 0, -1, tid=100)
    program.add("RANGE", "allreduce", 40_000 * MS, -1, tid=100)
    path = program.write(tmp_path / "run.hind", ending + 'note { id: "stall" text: "A simulated stall." }',
                         run_facts=f"start_ns: 0 end_ns: {(40 + seconds) * 1000 * MS}")
    first = next(iter(findings(path).values()))
    assert (first["id"] == "hang") == hung
    if hung:
        assert first["title"].endswith("in its last 13.0 s") and '"allreduce"' in first["evidence"][0]


def test_waiting_ranks_point_to_the_one_that_left_no_recording(tmp_path):
    stopped_job(tmp_path / "job", None, "")
    (tmp_path / "job/2.hind").unlink()
    assert findings(tmp_path / "job")["first-to-stop"]["evidence"][1].endswith("left no recording: 2")
