"""Which kernel became which."""

import pytest
from diffs import checked_diff, simulate
from support import hindsight_json
from traces import annotation, call, kernel, write_export, write_trace


def loop(plan, marked=True):
    """Each entry is a name, or a name and its microseconds, grid and range."""
    now, events = 0, []
    for number in range(8):
        start = now
        for entry in plan:
            entry = (entry,) if isinstance(entry, str) else entry
            name, microseconds, grid, place = entry + (None, 100, 1, None)[len(entry):]
            events += [call("cudaLaunchKernel", now + 1000, 2000),
                       kernel(name, now + 4000, microseconds * 1000, grid=grid)]
            events[-1]["args"]["correlation"] = events[-2]["args"]["correlation"] = len(events)
            if place:
                events.append(annotation(place, now, 3500))
            now += microseconds * 1000 + 5000
        if marked:
            events.append(annotation(f"step {number}", start, now - start))
    return events


@pytest.fixture
def changes(tmp_path):
    def compare(before, after, marked=True):
        """The rows other than kernels that kept their name and have nothing to say."""
        result = checked_diff(write_trace(tmp_path / "before.json", loop(before, marked)),
                              write_trace(tmp_path / "after.json", loop(after, marked)))
        return {(row["before"], row["after"]): row for row in result["kernels"] if row["causes"]}
    return compare


@pytest.mark.parametrize("old, new, match, cause", [
    ("ncclKernel_AllReduce_RING_LL_Sum_float(ncclWork*)", "ncclDevKernel_AllReduce_Sum_f32_RING_LL(Args<4096ul>)",
     "normalised-name", "renamed"),
    ("triton_poi_fused_add_3", "triton_poi_fused_add_12", "normalised-name", "renamed"),
    ("solve_279_gpu", "solve_281_gpu", "normalised-name", "renamed"),
    ("void at::native::(anonymous namespace)::fill<float>(int)", "void at::fill<float>(long)",
     "normalised-name", "renamed"),
    ("void gemm<Tile<128, 64>, true>(Params)", "void gemm<Tile<256, 64>, false>(Params)", "template", "substituted"),
    ("sm80_xmma_gemm_f16", "sm90_xmma_gemm_f16", "template", "substituted"),
    ("sm80_xmma_gemm_f16", "nvjet_tst_192x192", "sequence", "substituted"),
])
def test_renames(changes, old, new, match, cause):
    rows = changes(["first", old, "last"], ["first", (new, 200), "last"])
    assert {key: (row["match"], row["causes"], row["ratio"]) for key, row in rows.items()} == {
        (old, new): (match, [cause], pytest.approx(2))}


def test_renumbered_kernels_follow_their_geometry(changes):
    before = [("triton_fused_1", 100, 1), ("triton_fused_2", 300, 3), "last"]
    rows = changes(before, [("triton_fused_2", 100, 1), ("triton_fused_3", 300, 3), "last"])
    assert {key: row["verdict"] for key, row in rows.items()} == {
        ("triton_fused_1", "triton_fused_2"): "equivalent", ("triton_fused_2", "triton_fused_3"): "equivalent"}


def test_functors_keep_kernels_apart(changes):
    assert set(changes(["each<Add>", "a", "b"], ["a", "b", "each<Mul>"])) == {("each<Add>", None), (None, "each<Mul>")}


def test_new_geometry_still_matches(changes):
    row = changes(["gemm", "norm"], [("gemm", 150, 2), "norm"])["gemm", "gemm"]
    assert (row["verdict"], row["evidence"]) == ("regressed", ["shape 1x1x1 of 128x1x1 -> 2x1x1 of 128x1x1"])


@pytest.mark.parametrize("marked", [True, False])
def test_splits_and_fusions(changes, marked):
    rows = changes(["a", "mm", "b", "bias", "relu", "c"], ["a", "part", "reduce", "b", ("fused", 120), "c"], marked)
    assert {key: (row["causes"], row["ratio"]) for key, row in rows.items()} == {
        ("mm", "part + reduce"): (["split"], pytest.approx(2)),
        ("bias + relu", "fused"): (["fused"], pytest.approx(0.6))}


@pytest.mark.parametrize("marked", [True, False])
def test_a_kernel_replaced_at_one_of_its_call_sites(changes, marked):
    rows = changes(["a", "mm", "b", "mm", "c", "mm"], ["a", "mm", "b", ("nvjet", 300), "c", "mm"], marked)
    assert {key: (row["ratio"], row["count_before"]) for key, row in rows.items()} == {
        ("mm", "nvjet"): pytest.approx((3, 8))}


def test_places_pair_neighbours_that_changed_together(changes):
    before = ["a", ("p", 100, 1, "qkv"), ("q", 100, 1, "mlp"), ("r", 100, 1, "mlp"), "b"]
    after = ["a", ("x", 100, 1, "qkv"), ("y", 100, 1, "qkv"), ("z", 100, 1, "mlp"), "b"]
    assert {key: (row["match"], row["confidence"]) for key, row in changes(before, after).items()} == {
        ("p", "x + y"): ("place", "medium"), ("q + r", "z"): ("place", "medium")}


def test_a_range_with_a_kernels_name_is_not_replaced_with_it(tmp_path):
    def run(name):
        events = loop(["a", name, "b"])
        for grid, event in enumerate(events):
            if event["name"] == name:
                event["args"]["grid"] = [grid + len(name), 1, 1]
        return write_trace(tmp_path / name, events + [annotation(name, 1_600_000, 1000)])
    result = checked_diff(run("old"), run("newer"))
    assert {(row["before"], row["after"]) for row in result["kernels"]} == {("a", "a"), ("old", "newer"), ("b", "b")}
    assert {(row["before"], row["after"]) for row in result["ranges"]} >= {("old", None), (None, "newer")}


def test_what_matches_nothing_is_added_or_removed(changes):
    rows = changes(["a", "old", "b", "c"], ["a", "b", "c", "new"])
    assert {key: (row["causes"], row["ratio"]) for key, row in rows.items()} == {
        ("old", None): (["removed"], None), (None, "new"): (["added"], None)}


def test_across_formats_with_annotations_on_one_side(tmp_path):
    before = write_trace(tmp_path / "before.json", loop([("a", 100, 1, "embed"), ("mm", 100, 1, "qkv"), "b"]))
    rows, now = [], 0
    for name, duration in [(0, 100_000), (1, 250_000), (2, 100_000)] * 12:
        rows.append({"start": now, "end": now + duration, "deviceId": 0, "streamId": 7, "demangledName": name})
        now += duration + 5000
    after = write_export(tmp_path / "after.sqlite", ["a", "nvjet", "b"], CUPTI_ACTIVITY_KIND_KERNEL=rows)
    result = checked_diff(before, after)
    assert (result["verdict"], result["delta_ns"]) == ("regressed", pytest.approx(150_000, rel=0.01))
    assert [result["findings"][0][key] for key in ("id", "before", "after")] == ["kernel-choice", "mm", "nvjet"]


def test_a_hundred_thousand_launches_a_step(tmp_path):
    common = ["launches=100000", "steps=2"]
    result = hindsight_json("diff", simulate(tmp_path / "before", *common, runs=1),
                            simulate(tmp_path / "after", *common, "rename-tenth", runs=1, seed=2))
    renamed = [row for row in result["kernels"] if row["before"] != row["after"]]
    assert len(result["kernels"]) == 200
    assert {row["after"] for row in renamed} == {f"other{at}kernel" for at in range(0, 200, 10)}
    assert {row["before"][-2:] for row in renamed} == {"_a", "_k", "ch"}  # Every tenth, and `prefetch`.
