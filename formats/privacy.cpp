#include "formats/privacy.h"

#include <algorithm>
#include <array>

#include "formats/ascii.h"
#include "formats/naming_variables.h"

namespace hindsight {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMask = "***";

constexpr auto kAllowedVariables = std::to_array<std::string_view>({"CUBLAS_WORKSPACE_CONFIG",
                                                                    "CUDA_AUTO_BOOST",
                                                                    "CUDA_CACHE_DISABLE",
                                                                    "CUDA_CACHE_MAXSIZE",
                                                                    "CUDA_DEVICE_MAX_CONNECTIONS",
                                                                    "CUDA_DEVICE_MAX_COPY_CONNECTIONS",
                                                                    "CUDA_DEVICE_ORDER",
                                                                    "CUDA_DISABLE_PTX_JIT",
                                                                    "CUDA_FORCE_PTX_JIT",
                                                                    "CUDA_LAUNCH_BLOCKING",
                                                                    "CUDA_MANAGED_FORCE_DEVICE_ALLOC",
                                                                    "CUDA_MODULE_DATA_LOADING",
                                                                    "CUDA_MODULE_LOADING",
                                                                    "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE",
                                                                    "CUDA_SCALE_LAUNCH_QUEUES",
                                                                    "CUDA_VERSION",
                                                                    "CUDA_VISIBLE_DEVICES",
                                                                    "CUDNN_VERSION",
                                                                    "HIP_VISIBLE_DEVICES",
                                                                    "MKL_NUM_THREADS",
                                                                    "NCCL_ALGO",
                                                                    "NCCL_BUFFSIZE",
                                                                    "NCCL_CROSS_NIC",
                                                                    "NCCL_CUMEM_ENABLE",
                                                                    "NCCL_DEBUG",
                                                                    "NCCL_IB_DISABLE",
                                                                    "NCCL_IB_GID_INDEX",
                                                                    "NCCL_IB_HCA",
                                                                    "NCCL_IB_QPS_PER_CONNECTION",
                                                                    "NCCL_IB_TIMEOUT",
                                                                    "NCCL_MAX_NCHANNELS",
                                                                    "NCCL_MIN_NCHANNELS",
                                                                    "NCCL_NET",
                                                                    "NCCL_NET_GDR_LEVEL",
                                                                    "NCCL_NTHREADS",
                                                                    "NCCL_NVLS_ENABLE",
                                                                    "NCCL_P2P_DISABLE",
                                                                    "NCCL_P2P_LEVEL",
                                                                    "NCCL_PROTO",
                                                                    "NCCL_SHM_DISABLE",
                                                                    "NCCL_SOCKET_IFNAME",
                                                                    "NCCL_VERSION",
                                                                    "NVIDIA_DRIVER_CAPABILITIES",
                                                                    "NVIDIA_TF32_OVERRIDE",
                                                                    "NVIDIA_VISIBLE_DEVICES",
                                                                    "OMP_NUM_THREADS",
                                                                    "OMP_PLACES",
                                                                    "OMP_PROC_BIND",
                                                                    "OPENBLAS_NUM_THREADS",
                                                                    "PYTORCH_ALLOC_CONF",
                                                                    "PYTORCH_CUDA_ALLOC_CONF",
                                                                    "PYTORCH_NO_CUDA_MEMORY_CACHING",
                                                                    "ROCR_VISIBLE_DEVICES",
                                                                    "TF_FORCE_GPU_ALLOW_GROWTH",
                                                                    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
                                                                    "TORCH_CUDA_ARCH_LIST",
                                                                    "TORCH_CUDNN_V8_API_DISABLED",
                                                                    "TORCH_NCCL_ASYNC_ERROR_HANDLING",
                                                                    "TORCH_NCCL_AVOID_RECORD_STREAMS",
                                                                    "TORCH_NCCL_BLOCKING_WAIT",
                                                                    "XLA_PYTHON_CLIENT_MEM_FRACTION",
                                                                    "XLA_PYTHON_CLIENT_PREALLOCATE"});

// A key names a secret if it ends in one of these, so --max-tokens and --tokenizer stay readable.
constexpr std::array kSecretKeyEndings{"token"sv,      "secret"sv,        "password"sv,   "passwd"sv,
                                       "passphrase"sv, "pwd"sv,           "db_pass"sv,    "--pass"sv,
                                       "sshpass"sv,    "key"sv,           "credential"sv, "credentials"sv,
                                       "auth"sv,       "authorization"sv, "signature"sv,  "cookie"sv};

// The other words that secret_after looks behind.
constexpr std::array kOtherIntroductions{"Bearer"sv, "-u"sv,    "--user"sv, "ipmitool"sv, "docker"sv,
                                         "podman"sv, "wandb"sv, "sig"sv,    "mysql"sv,    "mysqldump"sv};

constexpr std::array kTokenPrefixes{"hf_"sv,         "sk-"sv,    "ghp_"sv,  "gho_"sv,  "ghs_"sv,
                                    "github_pat_"sv, "glpat-"sv, "xoxb-"sv, "xoxp-"sv, "nvapi-"sv,
                                    "AKIA"sv,        "ASIA"sv,   "AIza"sv,  "eyJ"sv};
constexpr size_t kShortestToken = 20;

// Every line of a log passes through here, so this avoids <cctype>'s calls.
constexpr auto kWordCharacters = [] {
  std::array<bool, 256> table{};
  for (const char it : "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."sv)
    table[it] = true;
  return table;
}();

constexpr auto is_word_character = [](char c) { return kWordCharacters[static_cast<unsigned char>(c)]; };

bool ends_with_any_case(std::string_view word, std::string_view ending) {
  return word.size() >= ending.size() && std::equal(ending.rbegin(), ending.rend(), word.rbegin(),
                                                    [](char lower, char c) { return lower == to_lower(c); });
}

// A bare "key" is a map's, and language models have tokens of their own.
bool is_everyday_word(std::string_view word) {
  constexpr std::array kModelTokens{"pad_token"sv,  "eos_token"sv,  "bos_token"sv,
                                    "unk_token"sv,  "sep_token"sv,  "cls_token"sv,
                                    "mask_token"sv, "next_token"sv, "per_token"sv};
  return word == "key" ||
         std::ranges::any_of(kModelTokens, [&](auto token) { return ends_with_any_case(word, token); });
}

// The last two letters rule out most words. The low five bits of a letter are the same in both cases.
bool may_introduce_a_secret(std::string_view word) {
  constexpr auto last_two = [](std::string_view text) {
    return (text.end()[-2] & 31) * 32 + (text.back() & 31);
  };
  static constexpr auto kLastTwo = [last_two] {
    std::array<bool, 1024> table{};
    for (const std::string_view ending : kSecretKeyEndings) table[last_two(ending)] = true;
    for (const std::string_view other : kOtherIntroductions) table[last_two(other)] = true;
    return table;
  }();
  return word.size() >= 2 && kLastTwo[last_two(word)];
}

bool is_secret_key(std::string_view word) {
  return std::ranges::any_of(kSecretKeyEndings,
                             [&](auto ending) { return ends_with_any_case(word, ending); }) &&
         !is_everyday_word(word);
}

// As in curl's -u user:password.
bool is_login_option(std::string_view word) { return word == "-u" || word == "--user"; }

bool is_token(std::string_view word) {
  return word.size() >= kShortestToken &&
         std::ranges::any_of(kTokenPrefixes, [&](auto prefix) { return word.starts_with(prefix); }) &&
         std::ranges::any_of(word, [](char c) { return is_upper(c) || is_digit(c); });
}

struct Stretch {
  size_t begin = 0;
  size_t end = 0;
};

// The secret that `word` introduces in `rest`, the text after it. Empty if there is none.
Stretch secret_after(std::string_view word, std::string_view rest) {
  constexpr std::string_view kValueEnd = " \t\r\n\"'&;";
  const auto first_of = [&](std::string_view set, size_t from) {
    return std::min(rest.find_first_of(set, from), rest.size());
  };
  if (rest.starts_with("://")) {
    const std::string_view authority = rest.substr(0, first_of("/ \t\r\n\"'", 3));
    const size_t at = authority.rfind('@');
    return at == std::string_view::npos ? Stretch{} : Stretch{3, at};
  }
  if (word == "Bearer" && rest.starts_with(' ')) return {1, first_of(kValueEnd, 1)};
  if (is_login_option(word) && rest.starts_with(' ')) {
    const size_t end = first_of(kValueEnd, 1);
    return {std::min(rest.substr(0, end).find(':'), end - 1) + 1, end};
  }
  if (word == "sshpass" && rest.starts_with(" -p ")) return {4, first_of(kValueEnd, 4)};
  const auto option_ahead = [&](std::string_view option) {
    constexpr size_t kReach = 200;
    const size_t at = rest.substr(0, kReach).find(option);
    return at == std::string_view::npos
               ? Stretch{}
               : Stretch{at + option.size(), first_of(kValueEnd, at + option.size())};
  };
  // A short value here is an ordinary word, or a signal's number.
  const auto if_long = [&](size_t begin) {
    constexpr size_t kShortest = 16;
    const size_t end = first_of(kValueEnd, begin);
    return end >= begin + kShortest ? Stretch{begin, end} : Stretch{};
  };
  constexpr std::string_view kLogin = " login ";
  if (word == "mysql" || word == "mysqldump") return option_ahead(" -p");
  if (word == "ipmitool") return option_ahead(" -P ");
  if ((word == "docker" || word == "podman") && rest.starts_with(kLogin)) return option_ahead(" -p ");
  if (word == "wandb" && rest.starts_with(kLogin)) return if_long(kLogin.size());
  if (word == "sig" && rest.starts_with('=')) return if_long(1);
  // Megatron's table of arguments.
  if (rest.starts_with(" ....") && is_secret_key(word)) {
    const size_t begin = std::min(rest.find_first_not_of(". "), rest.size());
    return {begin, first_of(kValueEnd, begin)};
  }
  const bool in_a_sentence =
      rest.size() > 1 && rest[0] == ' ' && is_word_character(rest[1]) && word[0] != '-';
  if (in_a_sentence || !is_secret_key(word)) return {};
  // A printed list of arguments.
  if (word.starts_with('-') && (rest.starts_with("', '") || rest.starts_with("\", \"")))
    return {4, first_of(rest.substr(0, 1), 4)};
  // A parser's "unexpected token: foo".
  constexpr size_t kLongestWord = 12;
  if (word == "token" && rest.starts_with(": ") && first_of(" ", 2) < kLongestWord) return {};

  size_t begin = std::min(rest.find_first_not_of("\\\"' =:"), rest.size());
  const std::string_view joint = rest.substr(0, begin);
  const bool is_option =
      word.starts_with('-') && joint.starts_with(' ') && !rest.substr(begin).starts_with('-');
  const bool is_assignment = joint.find_first_of("=:") != std::string_view::npos && !joint.starts_with("::");
  if (!is_option && !is_assignment) return {};
  if (joint.ends_with('"') || joint.ends_with('\'')) return {begin, first_of(joint.substr(begin - 1), begin)};
  for (const std::string_view scheme : {"Bearer "sv, "Basic "sv}) {
    if (rest.substr(begin).starts_with(scheme)) begin += scheme.size();
  }
  return {begin, first_of(kValueEnd, begin)};
}

}  // namespace

bool is_allowed_variable(std::string_view name) {
  return std::ranges::find(kAllowedVariables, name) != kAllowedVariables.end() ||
         (NamingVariablesAllowed::now() && is_naming_variable(name));
}

std::string mask_secrets(std::string_view text) {
  std::string masked;
  const char* copied = text.begin();
  const auto mask = [&](const char* begin, const char* end) {
    masked.append(copied, begin).append(kMask);
    copied = end;
  };
  for (const char* at = text.begin(); (at = std::find_if(at, text.end(), is_word_character)) != text.end();) {
    const std::string_view word(at, std::find_if_not(at, text.end(), is_word_character));
    at = word.end();
    if (is_token(word)) mask(word.begin(), word.end());
    const std::string_view rest(at, text.end());
    if (!may_introduce_a_secret(word) && !rest.starts_with("://")) continue;
    const Stretch secret = secret_after(word, rest);
    if (secret.begin >= secret.end) continue;
    mask(at + secret.begin, at + secret.end);
    at = copied;
  }
  masked.append(copied, text.end());
  return masked;
}

OutputMasker::OutputMasker(const char* const* environment) {
  // Shorter values would match by chance, and PWD is a path.
  constexpr size_t kShortestValue = 8;
  for (; *environment != nullptr; ++environment) {
    const std::string_view assignment = *environment;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
    if (is_secret_key(name) && value.size() >= kShortestValue && !value.starts_with('/'))
      values_.emplace_back(value);
  }
}

std::string OutputMasker::mask(std::string line) {
  // No key is longer, so a missing last line cannot hide the rest of the output.
  constexpr int kMostKeyLines = 200;
  const bool edge_of_key =
      line.find("PRIVATE KEY") != std::string::npos && line.find("-----") != std::string::npos;
  if (edge_of_key) key_lines_left_ = line.find("-----END") != std::string::npos ? 1 : kMostKeyLines;
  if (key_lines_left_ > 0) {
    --key_lines_left_;
    return std::string(kMask);
  }
  for (const std::string& value : values_) {
    for (size_t at = 0; (at = line.find(value, at)) != std::string::npos; at += kMask.size())
      line.replace(at, value.size(), kMask);
  }
  return mask_secrets(line);
}

std::vector<std::string> mask_command(const std::vector<std::string>& arguments) {
  std::vector<std::string> masked;
  bool value_is_secret = false;
  std::string_view previous;
  for (const std::string& argument : arguments) {
    const size_t key_size = std::ranges::find_if_not(argument, is_word_character) - argument.begin();
    const bool has_secret_key = is_secret_key(std::string_view(argument).substr(0, key_size));
    if (value_is_secret && !argument.starts_with("--")) {
      masked.emplace_back(kMask);
    } else if (has_secret_key && key_size < argument.size() && argument[key_size] == '=') {
      // The value is the whole rest of the argument, spaces included.
      masked.push_back(argument.substr(0, key_size + 1).append(kMask));
    } else {
      masked.push_back(mask_secrets(argument));
    }
    value_is_secret = (has_secret_key && key_size == argument.size() && argument.starts_with('-')) ||
                      (argument == "-p" && previous == "sshpass");
    if (is_login_option(previous) && argument.find(':') != std::string::npos)
      masked.back() = argument.substr(0, argument.find(':') + 1).append(kMask);
    previous = argument;
  }
  return masked;
}

}  // namespace hindsight
