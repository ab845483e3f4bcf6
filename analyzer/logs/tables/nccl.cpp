// NCCL, and the frameworks that run jobs on it.

#include "analyzer/logs/log_rule.h"

namespace hindsight::logs {
namespace {

using enum Culprit;
using enum Confidence;
using hind::Note;

constexpr std::string_view kAfterAFailure =
    "nccl-warning nccl-failed nccl-peer-gone nccl-timeout nccl-stuck rank-failed process-aborted";

}  // namespace

std::vector<LogRule> nccl_rules() {
  return {
      {.id = "job-size",
       .signs = {{" nranks ", R"(rank \d+ nranks (?P<ranks>\d+))"},
                 {"world_size|world size", R"(world[_ ]size["']? *[=:]? *(?P<ranks>\d+))", "local_world"}}},
      {.id = "nccl-sockets",
       .signs = {{"NET/Socket : Using|Using network Socket"}},
       .evidence = "NCCL is using TCP sockets, which is normal without InfiniBand."},
      {.id = "job-cancelled",
       .signs = {{"DUE TO TIME LIMIT|DUE TO PREEMPTION|DUE TO NODE FAILURE",
                  R"(CANCELLED AT \S+ DUE TO (?P<key>TIME LIMIT|PREEMPTION|NODE FAILURE))"}},
       .title = "Slurm cancelled the job: {key}",
       .evidence = "Errors that its ranks report from then on come from being stopped.",
       .advice = "See the job's record with `sacct`. If it had hung before its time ran out, read its last "
                 "output; after a node failure, read that node's kernel log.",
       .explains = "nccl-warning nccl-failed nccl-peer-gone rank-failed worker-killed xid-cleanup"},
      {.id = "rank-exception",
       .signs = {{"AssertionError|AttributeError|FileNotFoundError|PermissionError|IndexError|KeyError|"
                  "TypeError|ValueError|ZeroDivisionError|ModuleNotFoundError|: OSError",
                  R"(\[rank(?P<rank>\d+)\]: ?(?P<error>[a-z]+Error)(?::|$))",
                  R"(Error:.*(?:cuda|nccl|gpu))"}},
       .title = "Python raised {error*} in rank {rank*}",
       .culprit = program,
       .advice = "Read that rank's traceback. Once a rank has stopped, the others fail as they wait for it.",
       .explains = kAfterAFailure},
      {.id = "rendezvous-failed",
       .signs = {{"waiting for clients|RendezvousTimeoutError|RendezvousConnectionError",
                  R"(Timed out.*?(?P<joined>\d+/\d+) clients|Rendezvous\w+Error(?::|$))"},
                 {"client socket has timed out"},
                 {"server socket has failed to listen", R"(Error: )"}},
       .title = "The job's ranks could not find each other[: {joined} joined]",
       .culprit = setup,
       .confidence = possible,
       .advice =
           "Check that every node started, that all can reach MASTER_ADDR, and that MASTER_PORT is free.",
       .explains = "rank-failed"},
      {.id = "nccl-shm-full",
       .signs = {{"posix_fallocate failed", "NCCL WARN"},
                 {"creating shared memory segment|failed to extend /dev/shm|Error while attaching to shared "
                  "memory",
                  "nccl"},
                 {"insufficient shared memory (shm)|out of shared memory", "worker|DataLoader"}},
       .title = "Shared memory (/dev/shm) is exhausted",
       .culprit = setup,
       .evidence = "/dev/shm is a part of host RAM, and a container gets only 64 MB of it by default.",
       .advice = "Enlarge it: docker run --shm-size=1g or more, or in Kubernetes a memory-backed emptyDir at "
                 "/dev/shm.",
       .explains =
           "nccl-warning nccl-failed nccl-peer-gone nccl-timeout nccl-stuck rank-failed worker-killed"},
      {.id = "nccl-memory-lock",
       .signs = {{"ibv_reg_mr|ibv_create_qp|ibv_create_cq", "NCCL WARN.*failed"}},
       .title = "NCCL could not register memory with the InfiniBand card",
       .culprit = setup,
       .advice = "Raise the limit on locked memory (ulimit -l unlimited, or docker run --ulimit memlock=-1). "
                 "For GPU memory, check that nvidia-peermem is loaded.",
       .explains = kAfterAFailure},
      {.id = "nccl-duplicate-gpu",
       .signs = {{"Duplicate GPU detected"}},
       .title = "Two ranks of one NCCL job are on the same GPU",
       .culprit = program,
       .confidence = certain,
       .advice = "Give each rank its own GPU, by its local rank, before it joins the job.",
       .explains = kAfterAFailure},
      {.id = "nccl-port-down",
       .signs = {{"Got async",
                  R"(NET/IB ?: (?:(?P<port>\w+:\d+) )?Got async.*(?:port error|catastrophic|fatal))",
                  "non-fatal"}},
       .title = "An InfiniBand or RoCE port[ ({port*})] failed under NCCL",
       .culprit = hardware,
       .confidence = possible,
       .advice = "Check the port with ibstat, then its cable and the switch's log.",
       .explains =
           "nccl-rdma-error nccl-warning nccl-failed nccl-peer-gone nccl-timeout nccl-stuck rank-failed"},
      {.id = "nccl-rdma-error",
       .signs = {{"Got completion",
                  R"(NET/IB.*?(?:from peer (?P<peer>[\w.:-]+).*?)?with (?:error |status=)(?P<status>\w+))"}},
       .title = "An NCCL transfer over InfiniBand or RoCE failed[, with status {status*}]",
       .culprit = setup,
       .confidence = possible,
       .evidence = "[Peer: {peer*}.]",
       .advice = "Status 12 means that the peer did not answer: see whether it died first, then check the "
                 "ports with ibstat. Status 4 often means that GPUDirect is blocked: check ACS and the "
                 "IOMMU, and retest with NCCL_NET_GDR_LEVEL=0.",
       .explains = kAfterAFailure},
      {.id = "nccl-cannot-connect",
       .signs = {{"No route to host|Network is unreachable|Connection timed out|no socket interface found|"
                  "Connection refused",
                  "NCCL WARN"}},
       .title = "NCCL could not connect to another rank",
       .culprit = setup,
       .confidence = possible,
       .advice = "See whether that rank had died. Otherwise set NCCL_SOCKET_IFNAME to an interface that all "
                 "nodes share, and check the firewall.",
       .explains = kAfterAFailure},
      {.id = "nccl-peer-gone",
       .signs = {{"Connection closed by remote peer|Connection reset by peer|ncclRemoteError|remote process "
                  "exited",
                  "nccl"}},
       .title = "An NCCL peer went away",
       .evidence = "The ranks that report this are witnesses.",
       .advice = "Find the rank whose log stops first, and read its output and its machine's kernel log.",
       .explains = "nccl-warning nccl-failed process-aborted"},
      {.id = "nccl-timeout",
       .signs = {{"collective operation timeout",
                  R"(\[rank(?P<rank>\d+)\].*collective operation timeout(?:.*?SeqNum=(?P<sequence>\d+))?)"
                  R"((?:.*?OpType=(?P<operation>\w+))?(?:.*?Timeout\(ms\)=(?P<limit>\d+))?)"},
                 {"collective operation timeout",
                  R"((?:Rank (?P<rank>\d+)\].*)?collective operation timeout(?:.*?SeqNum=(?P<sequence>\d+))?)"
                  R"((?:.*?OpType=(?P<operation>\w+))?(?:.*?Timeout\(ms\)=(?P<limit>\d+))?)"}},
       .title = "{Ranks} timed out waiting in {collective}[ ({operation*})]",
       .evidence = "[The limit was {limit} ms. ]A rank that reports a timeout had arrived, and was waiting "
                   "for others.",
       .advice = "Read the logs of the ranks that did not report: one was slow, stuck or dead. Set "
                 "TORCH_NCCL_TRACE_BUFFER_SIZE to get flight recorder dumps, which name it.",
       .explains = "nccl-stuck nccl-warning nccl-failed nccl-peer-gone rank-failed process-aborted"},
      {.id = "nccl-stuck",
       .signs = {{"watchdog got stuck for", R"((?:Rank (?P<rank>\d+)\].*)?watchdog got stuck for \d)"}},
       .title = "PyTorch's NCCL watchdog was itself stuck[, in rank {rank*}]",
       .evidence = "A CUDA or NCCL call did not return, or another thread held Python's lock.",
       .advice = "Look for an Xid on that rank's machine. Otherwise take its stacks with py-spy or gdb while "
                 "it hangs.",
       .explains = "nccl-warning nccl-failed nccl-peer-gone rank-failed process-aborted"},
      {.id = "nccl-mismatch",
       .signs = {{"Detected mismatch between collectives"}},
       .title = "The ranks called different collectives",
       .culprit = program,
       .confidence = certain,
       .advice = "Make every rank call the same collectives, in the same order and with the same shapes.",
       .explains = kAfterAFailure},
      {.id = "nccl-cuda-error",
       .signs = {{"Cuda failure", R"(NCCL WARN Cuda failure \d* ?'(?P<error>[^']*))",
                  "out of memory|illegal|launch fail|not yet initialized|ECC|insufficient|nvlink"}},
       .title = "A CUDA call failed inside NCCL: {error*}",
       .advice = "Look for an earlier CUDA error in this rank, and for an Xid on its machine.",
       .explains = kAfterAFailure},
      {.id = "nccl-failed",
       .signs =
           {{"ncclSystemError|ncclInternalError|ncclUnhandledCudaError|ncclInvalidUsage|ncclInvalidArgument",
             R"((?P<error>nccl[A-Z]\w+(?:Error|Usage|Argument)):)"},
            {"NCCL error|NCCL failure",
             "(?P<error>unhandled (?:system|cuda) error|internal error|invalid usage)"}},
       .title = "NCCL failed: {error*}",
       .advice = "Run again with NCCL_DEBUG=INFO, and read the first NCCL WARN line of any rank.",
       .explains = "rank-failed"},
      {.id = "nccl-warning",
       .signs = {{"NCCL WARN", R"(NCCL WARN (?P<warning>.*\w))"}},
       .title = "NCCL warned: {warning}",
       .severity = Note::INFO,
       .advice = "NCCL often carries on after a warning. If the job failed, start with the first."},
      {.id = "gloo-failed",
       .signs = {{"gloo/transport",
                  "(?P<error>Connection (?:closed|reset) by peer|Timed out waiting|Connection refused)"}},
       .title = "A Gloo collective failed: {error*}",
       .advice = "Another rank has stopped or cannot be reached. Find the rank whose output ends first."},
      {.id = "worker-killed",
       .signs = {{"is killed by signal", R"(DataLoader worker.*killed by signal: (?P<signal>[\w ]*\w))"}},
       .title = "A data loader's worker was killed ({signal*})",
       .advice = "A kill usually means that host memory ran out, and a bus error that /dev/shm did.",
       .explains = "rank-failed"},
      {.id = "child-crashed",
       .signs =
           {{"Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception",
             R"((?:^|: line \d+: +\d+ )(?P<signal>(?-i:Segmentation fault|Aborted|Bus error|Illegal instruction|)"
             R"(Floating point exception))(?: \(core dumped\)|  +\S|$))"}},
       .title = "A shell saw one of its programs crash ({signal*})",
       .culprit = program,
       .advice =
           "Read the output just before. With `set -eo pipefail`, the script's status shows such a crash."},
      {.id = "rank-failed",
       .signs =
           {{"failed (exitcode", R"(failed \(exitcode: (?P<status>-?\d+)\) local_rank: (?P<local>\d+))"},
            {"exits with return code", R"(sigkill_handler\].*return code = (?P<status>-?[1-9]\d*))"},
            {"exited on signal", R"(process rank (?P<rank>\d+) .*exited on signal (?P<signal>\d+))"},
            {"srun: error: ",
             R"(tasks? (?P<task>[\d,-]+): (?:Exited with exit code (?P<status>\d+)|(?P<signal>Killed|Aborted|Segmentation fault|Bus error)))"}},
       .title = "A rank of the job failed[: local rank {local*}][, with exit code {status*}][, on signal "
                "{signal*}]",
       .evidence = "[Rank: {rank*}.][Slurm's tasks: {task*}.]",
       .advice = "Read that rank's output just before. Code -9 is a kill from outside, often for lack of "
                 "host memory."},
  };
}

}  // namespace hindsight::logs
