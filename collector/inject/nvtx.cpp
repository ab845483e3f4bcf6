// Hindsight's implementation of NVTX. Each annotation is written with all its text, so it is
// complete in the spool by the time the call returns.

#include "collector/clock.h"
#include "collector/inject/nvtx_names.h"
#include "collector/inject/process_log.h"
#include "collector/nvtx_abi.h"

namespace hindsight::inject {
namespace {

using nvtx::EventAttributes;
using spool::RecordType;
using Domain = const NvtxName*;

constexpr int kNoPushPopTracking = -2;
constexpr int kNoOpenRange = -1;

std::atomic<uint64_t> last_span_id = 0;

uint32_t id_of(Domain domain) { return domain == nullptr ? 0 : domain->id; }

std::string_view text_of(const char* text) { return text == nullptr ? "" : text; }
std::string_view text_of(const NvtxName* name) { return name == nullptr ? std::string_view() : name->text; }
std::string text_of(const wchar_t* text) { return narrow(text); }

spool::Moment moment(uint64_t key) { return {now_ns(CLOCK_REALTIME), key}; }

template <class Char>
bool annotate(ThreadLog& log, RecordType type, uint64_t key, Domain, const Char* message) {
  const auto text = text_of(message);
  return log.write(type, moment(key), {text});
}

bool annotate(ThreadLog& log, RecordType type, uint64_t key, Domain domain, const EventAttributes* given) {
  static constexpr EventAttributes kNone{};
  const EventAttributes& attributes = given == nullptr ? kNone : *given;
  std::string converted;
  spool::Texts texts{{{}, text_of(domain), {}}};
  if (attributes.message_type == nvtx::kAscii) {
    texts[0] = text_of(static_cast<const char*>(attributes.message));
  } else if (attributes.message_type == nvtx::kRegistered) {
    texts[0] = text_of(static_cast<const NvtxName*>(attributes.message));
  } else if (attributes.message_type == nvtx::kWide) {
    texts[0] = converted = narrow(static_cast<const wchar_t*>(attributes.message));
  }
  if (attributes.category != 0) texts[2] = category_name(id_of(domain), attributes.category);
  const int64_t color = attributes.color_type == nvtx::kArgbColor ? int64_t{attributes.color} : -1;
  return log.write(
      type,
      spool::Annotation{moment(key), attributes.payload, attributes.payload_type, attributes.category, color},
      texts);
}

template <class Message>
void mark(Domain domain, const Message* message) noexcept {
  if (ThreadLog* log = ThreadLog::current()) annotate(*log, RecordType::kMark, 0, domain, message);
}

template <class Message>
int push(Domain domain, const Message* message) noexcept {
  ThreadLog* log = ThreadLog::current();
  if (log == nullptr) return kNoPushPopTracking;
  std::vector<uint8_t>& open = log->open_ranges(id_of(domain));
  const size_t depth = open.size();
  open.push_back(annotate(*log, RecordType::kPush, spool::stack_key(id_of(domain), depth), domain, message));
  return static_cast<int>(depth);
}

int pop(Domain domain) noexcept {
  ThreadLog* log = ThreadLog::current();
  if (log == nullptr) return kNoPushPopTracking;
  std::vector<uint8_t>& open = log->open_ranges(id_of(domain));
  if (open.empty()) return kNoOpenRange;
  const size_t depth = open.size() - 1;
  // A pop whose push was dropped would close some other range.
  if (open.back() != 0) log->write(RecordType::kPop, moment(spool::stack_key(id_of(domain), depth)));
  open.pop_back();
  return static_cast<int>(depth);
}

template <class Message>
uint64_t start_span(Domain domain, const Message* message) noexcept {
  const uint64_t id = ++last_span_id;
  if (ThreadLog* log = ThreadLog::current()) annotate(*log, RecordType::kSpanStart, id, domain, message);
  return id;
}

void end_span(Domain, uint64_t id) noexcept {
  if (ThreadLog* log = ThreadLog::current()) log->write(RecordType::kSpanEnd, moment(id));
}

template <class Char>
void name_thread(uint32_t tid, const Char* name) noexcept {
  if (ThreadLog* log = ThreadLog::current())
    log->write(RecordType::kThreadNamed, spool::ThreadBody{tid}, {text_of(name)});
}

template <class Char>
void set_category_name(Domain domain, uint32_t category, const Char* name) noexcept {
  name_category(id_of(domain), category, text_of(name));
}

template <class Char>
const NvtxName* create_string(Domain, const Char* text) noexcept {
  return register_string(text_of(text));
}

template <class Char>
Domain create_domain(const Char* name) noexcept {
  return domain_named(text_of(name));
}

// The function pointers of one NVTX module, in one shared object.
class FunctionTable {
 public:
  FunctionTable(const nvtx::Callbacks& callbacks, nvtx::Module module) {
    if (callbacks.function_table(module, &slots_, &last_call_) == 0) slots_ = nullptr;
  }

  template <class Function>
  void set(unsigned call, Function* function) {
    if (slots_ == nullptr || call > last_call_ || slots_[call] == nullptr) return;
    *slots_[call] = reinterpret_cast<nvtx::Function>(function);
  }

  // For the calls that take no domain.
  template <auto kFunction>
  void set_in_default_domain(unsigned call) {
    set(call, without_domain<kFunction>(kFunction));
  }

 private:
  template <auto kFunction, class Result, class... Arguments>
  static auto* without_domain(Result (*)(Domain, Arguments...)) {
    return +[](Arguments... arguments) { return kFunction(nullptr, arguments...); };
  }

  nvtx::Function** slots_ = nullptr;
  unsigned last_call_ = 0;
};

void fill_core(FunctionTable table) {
  table.set_in_default_domain<mark<EventAttributes>>(nvtx::kMarkEx);
  table.set_in_default_domain<mark<char>>(nvtx::kMarkA);
  table.set_in_default_domain<mark<wchar_t>>(nvtx::kMarkW);
  table.set_in_default_domain<start_span<EventAttributes>>(nvtx::kRangeStartEx);
  table.set_in_default_domain<start_span<char>>(nvtx::kRangeStartA);
  table.set_in_default_domain<start_span<wchar_t>>(nvtx::kRangeStartW);
  table.set_in_default_domain<end_span>(nvtx::kRangeEnd);
  table.set_in_default_domain<push<EventAttributes>>(nvtx::kRangePushEx);
  table.set_in_default_domain<push<char>>(nvtx::kRangePushA);
  table.set_in_default_domain<push<wchar_t>>(nvtx::kRangePushW);
  table.set_in_default_domain<pop>(nvtx::kRangePop);
  table.set_in_default_domain<set_category_name<char>>(nvtx::kNameCategoryA);
  table.set_in_default_domain<set_category_name<wchar_t>>(nvtx::kNameCategoryW);
  table.set(nvtx::kNameOsThreadA, name_thread<char>);
  table.set(nvtx::kNameOsThreadW, name_thread<wchar_t>);
}

void fill_core2(FunctionTable table) {
  table.set(nvtx::kDomainMarkEx, mark<EventAttributes>);
  table.set(nvtx::kDomainRangeStartEx, start_span<EventAttributes>);
  table.set(nvtx::kDomainRangeEnd, end_span);
  table.set(nvtx::kDomainRangePushEx, push<EventAttributes>);
  table.set(nvtx::kDomainRangePop, pop);
  table.set(nvtx::kDomainNameCategoryA, set_category_name<char>);
  table.set(nvtx::kDomainNameCategoryW, set_category_name<wchar_t>);
  table.set(nvtx::kDomainRegisterStringA, create_string<char>);
  table.set(nvtx::kDomainRegisterStringW, create_string<wchar_t>);
  table.set(nvtx::kDomainCreateA, create_domain<char>);
  table.set(nvtx::kDomainCreateW, create_domain<wchar_t>);
}

}  // namespace

// NVTX calls this once for each shared object that uses it. Calls left unset do nothing.
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(nvtx::GetExportTable export_table) {
  const auto* callbacks = static_cast<const nvtx::Callbacks*>(export_table(nvtx::kCallbacksTable));
  if (callbacks == nullptr) return 0;
  fill_core({*callbacks, nvtx::kCore});
  fill_core2({*callbacks, nvtx::kCore2});
  return 1;
}

}  // namespace hindsight::inject
