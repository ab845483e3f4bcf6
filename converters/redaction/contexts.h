#pragma once

// The surroundings that tell a word to be an identifier.

#include <array>

#include "converters/redaction/identifier.h"

namespace hindsight::redaction {

struct Context {
  // The pattern is tried only on lines with the hint, in lower case like the line, or with one of several
  // that bars part. Its groups are the identifiers.
  std::string_view hint;
  const char* pattern;
  Sort sort;
  bool recurs = true;
  bool is_field = false;  // Logs are matched to recordings by it, so even a common name is replaced there.
};

#define HINDSIGHT_HOST R"(([a-z0-9][\w-]*(?:\.[a-z0-9][\w-]*)*))"
// For where an ordinary word could stand too. A cluster's hosts are numbered.
#define HINDSIGHT_NODE R"(([a-z][a-z-]*\d[\w-]*(?:\.[a-z0-9][\w-]*)*))"
#define HINDSIGHT_USER R"(([a-z_][\w-]*(?:\.\w[\w-]*)*))"
#define HINDSIGHT_JOB R"((\w(?:[\w.+-]*\w)?))"
// What Kubernetes allows in the name of a pod or a namespace.
#define HINDSIGHT_POD R"(([a-z0-9](?:[a-z0-9.-]*[a-z0-9])?))"
#define HINDSIGHT_JOB_VARIABLE \
  R"(\b(?:slurm_(?:job_(?:name|account|partition)|cluster_name)|(?:pbs|lsb)_jobname))"
#define HINDSIGHT_SQUEUE_END R"( +(?:r|pd|cg|running|pending) +[\d-]+:\d\d)"
#define HINDSIGHT_IS R"((?:=\\?["']?|\s+=\s+["']?|\\?["']: ?\\?["']))"
// After a bare colon comes a value only if little follows; otherwise it is the start of a sentence.
#define HINDSIGHT_LAST R"(\s*(?:$|[,;()\]]))"

inline constexpr std::array kContexts{
    // syslog and the journal, in any language; and RFC 5424.
    Context{": ",
            R"((?:[^\d\s]\S* +\d\d? |\dt)\d\d:\d\d:\d\d\S* )" HINDSIGHT_HOST
            R"( (?:kernel|sudo|su|systemd|nv[\w-]+|[^\s:\[]+\[\d+\]): )",
            Sort::host, true, true},
    Context{">1 ", R"(^<\d+>1 \S+ )" HINDSIGHT_HOST " ", Sort::host, true, true},
    Context{"\"_hostname\"", R"("_hostname" ?: ?")" HINDSIGHT_HOST, Sort::host, true, true},
    Context{" kernel: ", R"((?:^|:\d\d\S* ))" HINDSIGHT_HOST " kernel: ", Sort::host, false},
    Context{"linux ", R"(linux )" HINDSIGHT_HOST R"( \d+\.\d+\.\d+\S* (?:#|x86_64|aarch64))", Sort::host,
            true, true},
    Context{" nccl ", HINDSIGHT_HOST R"(:\d+:\d+ \[\d+\] )", Sort::host},
    Context{"host", R"((?:host|host[ _]?name|hosts))" HINDSIGHT_IS HINDSIGHT_HOST, Sort::host},
    Context{"host", R"(\bhost(?:[ _]?name)?\s*:\s*)" HINDSIGHT_HOST HINDSIGHT_LAST, Sort::host},
    Context{"user", R"(\buser(?:[ _]?name)?\s*:\s*(?:[\w-]+\\+)?)" HINDSIGHT_USER HINDSIGHT_LAST, Sort::user},
    Context{"hostname", R"(hostname (?:set )?to <?)" HINDSIGHT_HOST, Sort::host},
    Context{"node", R"(node_?(?:name|list))" HINDSIGHT_IS HINDSIGHT_HOST, Sort::host},
    Context{"master_addr", R"(master_addr)" HINDSIGHT_IS HINDSIGHT_HOST, Sort::host},
    Context{" on ", R"((?:pid +\d+|job \d+|step [\d.]+) on )" HINDSIGHT_HOST, Sort::host},
    Context{"srun: ", R"(srun: error: )" HINDSIGHT_HOST ": task", Sort::host},
    Context{"computer", R"((?:<computer>|computer(?:name)?\s*:\s*))" HINDSIGHT_HOST, Sort::host},
    Context{"machinename", R"(machinename(?:\s*:\s*|)" HINDSIGHT_IS ")" HINDSIGHT_HOST, Sort::host},
    // Schedulers, launchers and communication libraries.
    Context{"host", R"(\bhost(?:name)? ['"]?)" HINDSIGHT_NODE, Sort::host},
    Context{"node", R"(\bnodes?(?::\s+| |=)['"]?)" HINDSIGHT_NODE, Sort::host},
    Context{"node", R"(\bnodes?(?::\s+| |=)([a-z][\w-]+)\[\d+[-,])", Sort::host},
    Context{"node '", R"(node '([a-z][a-z0-9.-]*)_\d+_\d+')", Sort::host},
    Context{"nodeaddr", R"(nodeaddr=)" HINDSIGHT_HOST, Sort::host},
    Context{"slurmstepd-", R"(slurmstepd-)" HINDSIGHT_HOST, Sort::host},
    Context{"assigned ", R"(successfully assigned \S+ to )" HINDSIGHT_HOST, Sort::host},
    Context{"--master", R"(--master[_-](?:addr|ip)[= ])" HINDSIGHT_HOST, Sort::host},
    Context{"rdzv", R"(rdzv[_-]endpoint\s*[=: ]\s*)" HINDSIGHT_HOST, Sort::host},
    Context{"peer ", R"(peer )" HINDSIGHT_HOST R"(<\d+>)", Sort::host},
    Context{"socket", R"(\[(?:::ffff:)?)" HINDSIGHT_HOST R"(\]:\d+)", Sort::host},
    Context{"socket", R"((?:to|of) \()" HINDSIGHT_HOST R"(, \d+\))", Sort::host},
    Context{"[", R"((?:^|\] )\[([a-z][a-z-]*\d[\w-]*):\d{3,} *(?::\d+ *)*\] )", Sort::host},
    Context{": [", "^" HINDSIGHT_NODE R"(: \[(?: *\d|\w{3} \w{3} ))", Sort::host},
    Context{": nvrm", "^" HINDSIGHT_NODE ": nvrm", Sort::host},
    Context{": test ", HINDSIGHT_HOST R"(: test (?:nccl|cuda) failure)", Sort::host},
    Context{"nfs: ", R"(nfs: server )" HINDSIGHT_HOST, Sort::host},
    Context{" nfs", "^" HINDSIGHT_HOST R"(:/\S* .*\bnfs)", Sort::host},
    Context{"@", R"(\b(?:author|from|committer|signed-off-by): +"?([a-z][a-z.' -]*[a-z])\W? <\S+@)",
            Sort::user},
    Context{"userid=", R"(userid=)" HINDSIGHT_USER, Sort::user},
    Context{"acc", R"(\b(?:account|acct)=["']?)" HINDSIGHT_USER, Sort::user},
    Context{") cmd (", R"(\()" HINDSIGHT_USER R"(\) cmd \()", Sort::user},
    Context{"(to ", R"(\(to [\w-]+\) )" HINDSIGHT_USER " on ", Sort::user},
    Context{"logged in as", R"(logged in as:? )" HINDSIGHT_USER, Sort::user},
    Context{"logged in as", R"(logged in as:? \S+ \()" HINDSIGHT_USER R"(\))", Sort::user},
    Context{" as user ", R"( as user:? ["']?)" HINDSIGHT_USER, Sort::user},
    // ps aux and ps -ef.
    Context{"  ",
            "^" HINDSIGHT_USER R"(\+? +\d+ +(?:\d+\.\d +\d+\.\d +\d+ +\d+|\d+ +\d+ +\S+) +(?:\?|pts/|tty))",
            Sort::user},
    Context{"id_serial", R"(id_serial(?:_short)?=(\S+))", Sort::serial},
    // A GPU's serial in nvidia-smi's CSV, and the port's GUID in NCCL's GID.
    Context{"gpu-", R"((?:^|, )(\d{13})(?:,|\s*$))", Sort::serial},
    Context{", nvidia ", R"((?:^|, )(\d{13})(?:,|\s*$))", Sort::serial},
    Context{" gid ", R"( gid \d+ \([[:xdigit:]]+/([[:xdigit:]]+)\))", Sort::serial},
    // A pod's UUID in the name of its cgroup.
    Context{"-pod", R"(-pod([[:xdigit:]]{8}(?:_[[:xdigit:]]{4}){3}_[[:xdigit:]]{12}))", Sort::uuid, false},
    Context{"\\\\", R"((?:^|[\s"'=])\\\\)" HINDSIGHT_HOST R"(\\\w)", Sort::host},
    Context{"://", R"(\w://(?:[^/@\s]*@)?)" HINDSIGHT_HOST, Sort::host, false},
    Context{"ip-", R"(\b(ip-\d+-\d+-\d+-\d+(?:\.[a-z][\w-]*)*))", Sort::host},
    Context{"@", R"(([\w.%+-]+@[a-z0-9][\w-]*(?:\.[\w-]+)*\.[a-z]{2,})\b)", Sort::email, false},
    // Prompts, scp's arguments and a kernel's builder.
    Context{"@", R"((?:^|[\s(\[]))" HINDSIGHT_USER R"(@[a-z][\w.-]*(?::[~/]|\)| [^\s\]]+\][$#]|$))",
            Sort::user},
    Context{"@", R"((?:^|[\s(\[])[a-z_][\w.-]*@([a-z][\w.-]*)(?::[~/]|\)| [^\s\]]+\][$#]|$))", Sort::host},
    Context{"user", R"((?:\b|_)(?:r?user|user[ _]?name))" HINDSIGHT_IS R"((?:[\w-]+\\+)?)" HINDSIGHT_USER,
            Sort::user},
    Context{"logname", R"(logname=)" HINDSIGHT_USER, Sort::user},
    Context{" user ", R"((?:opened for|closed for|session \w+ of|invalid) user )" HINDSIGHT_USER, Sort::user},
    Context{" for ", R"((?:password|publickey) for )" HINDSIGHT_USER " from", Sort::user},
    Context{"sudo", R"(sudo(?:\[\d+\])?: +)" HINDSIGHT_USER " : ", Sort::user},
    Context{"uid", R"(uid[=:] ?\d+ ?\()" HINDSIGHT_USER R"(\))", Sort::user},
    Context{"requested-by", R"(requested-by: )" HINDSIGHT_USER, Sort::user},
    Context{"--", R"((?:^|ls: )[-dlc][-r][-w][-xs][-rwxst]{6}\S? +\d+ )" HINDSIGHT_USER " ", Sort::user},
    Context{"rwx", R"((?:^|ls: )[-dl]rwx[-rwxst]{6}\S? +\d+ )" HINDSIGHT_USER " ", Sort::user},
    Context{"home", R"(/home\d?/([\w.@-]+))", Sort::user},
    Context{"users", R"([/\\]users[/\\]+([\w.@-]+(?: [\w.-]+)?)[/\\])", Sort::user},
    Context{"serial", R"(serial[ _]?(?:number|num|no)?(?:>|["']?\s*[:=]\s*["']?| )([\w.:-]*\d[\w-]*))",
            Sort::serial},
    Context{"s/n", R"(s/n:? *([\w-]*\d[\w-]*))", Sort::serial},
    Context{"tag", R"((?:asset|service) tag: *([\w-]*\d[\w-]*))", Sort::serial},
    Context{"pdi", R"(pdi(?:>|\s*: *)(0x[[:xdigit:]]+))", Sort::serial},
    Context{"guid", R"(guid(?:>|[\s:=]+)(0x[[:xdigit:]]+|[[:xdigit:]]{4}(?::[[:xdigit:]]{4}){3}))",
            Sort::serial},
    Context{"s-1-5-21", R"((s-1-5-21-[\d-]+))", Sort::serial},
    Context{"=========", R"(\b(?:at|in|frame:) ?(?:void )?([a-z_][\w:]*)[(<])", Sort::name},
    Context{"name=", R"(pid=\d+, name=([^\s,]+))", Sort::name},
    Context{"profiling \"", R"(profiling "([^"]+))", Sort::name},
    Context{"_z", R"(\b(_z[nl\d]\w{4,}))", Sort::name, false},
    Context{"enx", R"(\benx([[:xdigit:]]{12})\b)", Sort::mac, false},
    Context{"\"", R"("\d+"\s*:\s*"(\d{13})\b)", Sort::serial},
};

inline constexpr std::array kJobContexts{
    // Kubernetes: keys and labels, kubectl, the kubelet, and the names that it makes of names.
    Context{"pod", R"(pod(?:[_ .-]?name)?)" HINDSIGHT_IS HINDSIGHT_POD R"((?:[/_])" HINDSIGHT_JOB ")?",
            Sort::job},
    Context{"namespace", R"(namespace(?:[_.]name)?)" HINDSIGHT_IS HINDSIGHT_JOB, Sort::job},
    Context{"container", R"(container(?:[_.]?name)?)" HINDSIGHT_IS HINDSIGHT_JOB, Sort::job},
    Context{"pod", R"(\bpod(?:[_ ]?name)?\s*:\s*)" HINDSIGHT_POD R"((?:/)" HINDSIGHT_POD ")?" HINDSIGHT_LAST,
            Sort::job},
    Context{"namespace", R"(namespace\s*:\s*)" HINDSIGHT_POD HINDSIGHT_LAST, Sort::job},
    Context{"pod ", R"(\bpod )" HINDSIGHT_POD "[/_]" HINDSIGHT_POD, Sort::job},
    Context{"pod", R"(\bpod:? '?([a-z0-9]+(?:-[a-z0-9]+)*-[a-z]*\d[a-z0-9]*)\b)", Sort::job},
    Context{"pod|namespace|container|job",
            R"(\b(?:pods?|namespaces?|container|jobs?(?:\.batch)?) \\?")" HINDSIGHT_POD
            R"((?:[/_])" HINDSIGHT_POD ")?",
            Sort::job},
    Context{
        "pod|namespace/|job|deployment|statefulset",
        R"((?:^|[\s\[])(?:pods?|namespace|(?:job|deployment|statefulset|pytorchjob|mpijob)(?:\.[a-z.]+)?)/)" HINDSIGHT_POD
        R"((?:/)" HINDSIGHT_POD ")?",
        Sort::job},
    Context{"/namespaces/", "/namespaces/" HINDSIGHT_POD R"((?:/\w+/)" HINDSIGHT_POD ")?", Sort::job},
    Context{"assigned ", "successfully assigned " HINDSIGHT_POD "/" HINDSIGHT_POD, Sort::job},
    Context{"name:  ", "^name: {2,}" HINDSIGHT_POD R"(\s*$)", Sort::job},
    Context{"kubectl ", R"(kubectl .*?(?:-n|--namespace)[= ])" HINDSIGHT_POD, Sort::job},
    Context{
        "kubectl ",
        R"(kubectl (?:-n \S+ )?(?:logs|exec|(?:describe|delete|get) (?:pod|job)s?) (?:-[fit]+ |-n \S+ )*)" HINDSIGHT_POD,
        Sort::job},
    Context{
        "  ",
        "^(?:" HINDSIGHT_POD " +)?" HINDSIGHT_POD
        R"( +\d+/\d+ +(?:running|pending|completed|error|terminating|evicted|oomkilled|\w+backoff|container\w+|init:\S+) +\d)",
        Sort::job},
    Context{"/pods/",
            "/log/pods/" HINDSIGHT_POD "_" HINDSIGHT_POD R"(_[[:xdigit:]-]{32,}(?:/)" HINDSIGHT_POD ")?",
            Sort::job},
    Context{".log", HINDSIGHT_POD "_" HINDSIGHT_POD "_" HINDSIGHT_POD R"(-[[:xdigit:]]{64}\.log)", Sort::job},
    Context{"k8s_", "k8s_" HINDSIGHT_POD "_" HINDSIGHT_POD "_" HINDSIGHT_POD "_", Sort::job},
    Context{".svc", R"(([a-z0-9-]+)\.([a-z0-9-]+)\.svc\b)", Sort::job},
    Context{"serviceaccount:", "serviceaccount:" HINDSIGHT_POD ":" HINDSIGHT_POD, Sort::job},
    Context{"-", R"(\b([a-z][a-z0-9-]*-[bcdfghj-np-tv-xz24-9]{9,10}-[bcdfghj-np-tv-xz24-9]{5})\b)",
            Sort::job},
    // Containers and virtual machines in the paths of cgroups.
    Context{"lxc", R"(/lxc(?:\.payload[./]|/))" HINDSIGHT_JOB, Sort::job},
    Context{"/machine-", R"(\.slice/machine-)" HINDSIGHT_JOB R"(\.scope)", Sort::job},
    // Slurm, PBS, LSF and Grid Engine. A job's name can have spaces.
    Context{"job", R"(job[_ .-]?name)" HINDSIGHT_IS HINDSIGHT_JOB, Sort::job},
    Context{"job", R"(job[_ .-]?name(?:=|\s+=\s+|\\?["']: ?| )\\?(?:"([^"\\]+)\\?"|'([^']+)'|<([^<>]+)>))",
            Sort::job},
    Context{"job", R"((?:job[_ -]?name\s*:\s*|--job-name ))" HINDSIGHT_JOB, Sort::job},
    Context{"job", R"(\bjob)" HINDSIGHT_IS HINDSIGHT_JOB, Sort::job},
    Context{"name=", R"((?:^jobid=\d.* jobname|\bjob_name)=([^"'\\=]*?[^\s"'\\=])(?:\s+\w+=|\s*$))",
            Sort::job},
    Context{"job_name:", R"(^ +job_name: +(.*\S))", Sort::job},
    Context{"job", R"(\bjob_?id=\d+ (?:\S+=\S+ )*name=)" HINDSIGHT_JOB, Sort::job},
    Context{"slurm_|_jobname",
            HINDSIGHT_JOB_VARIABLE
            R"((?:=|\\?["']?: +)\\?(?:"([^"\\]+)|'([^']+)|([^"\\=]*?[^\s"\\=])(?:\s+\w+=|["\\]|\s*$)))",
            Sort::job},
    Context{"partition", R"((?:partition(?:name)?)" HINDSIGHT_IS "|--partition )" HINDSIGHT_JOB, Sort::job},
    Context{"qos=|reservation=|cluster", R"(\b(?:qos|reservation|cluster_?name)=)" HINDSIGHT_JOB, Sort::job},
    Context{"#",
            R"(^#(?:sbatch +-[jpaq]|pbs +-[nqa]|bsub +-[jqp]|\$ +-[nqp]) +(?:"([^"]+)|)" HINDSIGHT_JOB ")",
            Sort::job},
    Context{" -j ", R"(\b(?:sbatch|srun|salloc|bsub) (?:-\S+ (?:[^\s-]\S* )?)*-j )" HINDSIGHT_JOB, Sort::job},
    Context{" <", R"((?:\bjob \d+:|\bjob|\bcluster|\bqueue|\bproject) <([^<>]+)>)", Sort::job},
    // squeue and sacct.
    Context{"  ", R"(^ *\d[\d_\[\]%-]* +(\S+) +(\S+) +\S+)" HINDSIGHT_SQUEUE_END, Sort::job},
    Context{"  ", R"(^ *\d[\d_\[\]%-]* +\S+ +\S+ +)" HINDSIGHT_USER HINDSIGHT_SQUEUE_END, Sort::user},
    Context{"  ", R"(^\d[\d_]* +([\w.-]+)\+? +([\w.-]+)\+? +([\w.-]+)\+? +\d+ +[a-z_]+\+? +\d+:\d+\s*$)",
            Sort::job},
};

// Any name under one of these.
inline constexpr Context kDomain{
    ".",
    R"(\b([a-z0-9][\w-]*(?:\.[a-z0-9][\w-]*)*\.(?:com|org|net|edu|gov|mil|io|ai|local|localdomain|internal|lan|corp|cloud|)"
    R"((?:ac|co)\.[a-z]{2}|de|fr|ch|cn|jp|eu|nl))(?:$|[^\w.(-]|\.(?:$|\s)))",
    Sort::host, false};

#undef HINDSIGHT_HOST
#undef HINDSIGHT_NODE
#undef HINDSIGHT_USER
#undef HINDSIGHT_JOB
#undef HINDSIGHT_POD
#undef HINDSIGHT_JOB_VARIABLE
#undef HINDSIGHT_SQUEUE_END
#undef HINDSIGHT_IS
#undef HINDSIGHT_LAST

}  // namespace hindsight::redaction
