#include <gtest/gtest.h>

#include <random>

#include "analyzer/names.h"
#include "analyzer/units.h"
#include "cli/output/plain_text.h"
#include "cli/output/short_names.h"
#include "formats/cuda_names.h"
#include "formats/privacy.h"

namespace hindsight {
namespace {

using Texts = std::vector<std::string>;

TEST(Privacy, MasksSecretsAndLeavesTheRest) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"HF_TOKEN=abc python train.py", "HF_TOKEN=*** python train.py"},
      {R"({"api_key": "a b", "n": 1})", R"({"api_key": "***", "n": 1})"},
      {"login --password hunter2 now", "login --password *** now"},
      {"https://ann:pw@example.org/x?access_token=t&n=1", "https://***@example.org/x?access_token=***&n=1"},
      {"Authorization: Bearer abc.def", "Authorization: Bearer ***"},
      {"got hf_" + std::string(30, 'A') + "!", "got ***!"},
      {"--max-tokens 50 --tokenizer=gpt2", "--max-tokens 50 --tokenizer=gpt2"},
      {"sort_by_key::run(hf_transformers_attention_layer)",
       "sort_by_key::run(hf_transformers_attention_layer)"},
      {"token=", "token="},
      {"['app', '--api-key', 'k', 'x']", "['app', '--api-key', '***', 'x']"},
      {"DB_PASS=a curl -u bob:b; sshpass -p c ssh", "DB_PASS=*** curl -u bob:***; sshpass -p *** ssh"},
      {R"({\"password\": \"a\"})", R"({\"password\": \"***"})"},
      {"unexpected token: ) pad_token=0 key=layer1 python -u a.py",
       "unexpected token: ) pad_token=0 key=layer1 python -u a.py"},
  };
  for (const auto& [text, masked] : cases) EXPECT_EQ(mask_secrets(text), masked);
  EXPECT_EQ(mask_command({"run", "--api-key", "k", "--password=a b", "--token", "--lr", "3"}),
            (Texts{"run", "--api-key", "***", "--password=***", "--token", "--lr", "3"}));
}

TEST(Privacy, MasksLoginsKeysAndTheEnvironmentsSecrets) {
  EXPECT_EQ(mask_command({"sshpass", "-p", "a", "curl", "-u", "bob:b"}),
            (Texts{"sshpass", "-p", "***", "curl", "-u", "bob:***"}));
  const std::array<const char*, 3> environment{"MY_TOKEN=made-up-value", "PWD=/some/folder", nullptr};
  OutputMasker masker(environment.data());
  Texts lines{"login made-up-value in /some/folder", "-----BEGIN RSA PRIVATE KEY-----", "QUJD",
              "-----END RSA PRIVATE KEY-----", "next"};
  for (std::string& line : lines) line = masker.mask(line);
  EXPECT_EQ(lines, (Texts{"login *** in /some/folder", "***", "***", "***", "next"}));
}

TEST(Privacy, AllowsWholeNamesOnly) {
  EXPECT_TRUE(is_allowed_variable("CUDA_VISIBLE_DEVICES"));
  for (const char* name : {"NVIDIA_API_KEY", "CUDA_TOKEN", "HOME", "cuda_version", ""})
    EXPECT_FALSE(is_allowed_variable(name));
}

TEST(CudaNames, DropOnlyTheToolkitVersion) {
  EXPECT_EQ(api_name("cudaMemcpy_v3020"), "cudaMemcpy");
  EXPECT_EQ(api_name("cudaStreamGetCaptureInfo_v2_v11030"), "cudaStreamGetCaptureInfo_v2");
  EXPECT_EQ(api_name("cuMemAlloc_v2"), "cuMemAlloc_v2");
  EXPECT_EQ(api_name("3020"), "3020");
}

TEST(CudaNames, CopyNamesReadBack) {
  const Transfer transfer{hind::HOST_TO_DEVICE, hind::PAGEABLE, hind::DEVICE_STATIC};
  EXPECT_EQ(copy_name(transfer), "Memcpy HtoD (Pageable -> Device Static)");
  EXPECT_EQ(transfer_named(copy_name(transfer)), transfer);
  EXPECT_EQ(transfer_named("something else"), Transfer());
}

TEST(Names, DemangleAtAnyUsualLength) {
  EXPECT_EQ(demangled("_Z5scaleIfEvPT_i"), "void scale<float>(float*, int)");
  const std::string identifier(3000, 'k');
  EXPECT_EQ(demangled("_Z3000" + identifier + "v"), identifier + "()");
  for (const std::string& name : Texts{"plain", "_Zbroken", "_Z1f" + std::string(1 << 20, 'P') + "i"})
    EXPECT_EQ(demangled(name), name);
}

TEST(Names, ExponentialNameStaysMangled) {
  // Each argument is a template of the one before, twice.
  std::string name = "_Z1f1aI1bS0_E";
  for (const char previous : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    name += std::string("S_IS") + previous + "_S" + previous + "_E";
  EXPECT_EQ(demangled(name), name);
}

TEST(Names, StemsDropSerialNumbers) {
  EXPECT_EQ(stem_of("aten::mm, seq = 7, op_id = 9"), "aten::mm");
  EXPECT_EQ(stem_of("ProfilerStep#12"), "ProfilerStep");
  EXPECT_EQ(stem_of("step 3"), "step");
  for (const char* name : {"conv2", "42", "#1", "-7", ""}) EXPECT_EQ(stem_of(name), name);
}

TEST(Units, KeepThreeDigits) {
  EXPECT_EQ(duration_text(999), "999 ns");
  EXPECT_EQ(duration_text(999'600), "1.00 ms");
  EXPECT_EQ(duration_text(-12'345), "-12.3 us");
  EXPECT_EQ(duration_text(9e12), "2.50 h");
  EXPECT_EQ(bytes_text(4096), "4.10 kB");
  EXPECT_EQ(counted(1234, "launch"), "1,234 launches");
}

TEST(PlainText, SpellsOutWhatWouldControlATerminal) {
  EXPECT_EQ(printable("a\x1B[2J\n\xFF\xC2\x9B\xE2\x80\xAE\xC3\xA9"),
            "a\\x1b[2J\\x0a\\xff\\u009b\\u202e\xC3\xA9");
}

TEST(ShortNames, KeepWhatTellsKernelsApart) {
  const auto elementwise = [](const std::string& functor, int width) {
    return "void at::native::elementwise_kernel<(int)128, (int)" + std::to_string(width) +
           ", void at::native::gpu_kernel_impl_nocast<at::native::" + functor +
           "<float>>(at::TensorIteratorBase &, const T1 &)::[lambda(int) (instance 1)]>(int, T3)";
  };
  EXPECT_EQ(shorten_names({elementwise("Mul", 2), elementwise("Add", 2), elementwise("Add", 4), "f(int)"},
                          Unit::symbol, 40),
            (Texts{"elementwise_kernel<Mul<float>>", "elementwise_kernel<Add<float>> <2>",
                   "elementwise_kernel<Add<float>> <4>", "f(int)"}));
}

TEST(ShortNames, NameALambdaByItsFunction) {
  EXPECT_EQ(shorten_names({"void map<4, ops::(anonymous namespace)::clamp(Iter&)::{lambda()#1}::operator()() "
                           "const::{lambda()#7}::operator()() const::{lambda(float)#1}, Array<char*> >(int)",
                           "void map<4, ops::Scaler::scale(Iter&) const::{lambda(float)#1}::Inner>(int)"},
                          Unit::symbol, 28),
            (Texts{"map<4, clamp, Array<char*>>", "map<4, Inner>"}));
}

TEST(ShortNames, ShowWhereNumbersWereDropped) {
  EXPECT_EQ(shorten_names({"gemm<Tile<128, 64, 64>, float>"}, Unit::symbol, 24),
            Texts{"gemm<Tile<..>, float>"});
}

TEST(ShortNames, AlwaysFitAndStayValidText) {
  std::mt19937_64 random(1);
  const Texts pieces{"a",  "void ", "::",           "<",        ">", "(", ")",
                     ", ", "12",    "\xE6\xBC\xA2", "\xC3\xA9", " ", "/"};
  for (int trial = 0; trial < 500; ++trial) {
    Texts names(4);
    for (size_t count = random() % 40; count > 0; --count) names[0] += pieces[random() % pieces.size()];
    for (std::string& name : names) name = names[0] + pieces[random() % pieces.size()];
    const size_t width = 8 + random() % 50;
    Texts lines = wrap(names[0], width);
    for (const Unit unit : {Unit::symbol, Unit::text, Unit::path})
      std::ranges::copy(shorten_names(names, unit, width), std::back_inserter(lines));
    for (const std::string& line : lines) {
      ASSERT_LE(width_of(line), width) << line;
      ASSERT_EQ(valid_utf8(line), line);
    }
  }
}

}  // namespace
}  // namespace hindsight
