#include "converters/redaction/pseudonyms.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sodium.h>
#include <unistd.h>

#include "converters/temporary_file.h"
#include "formats/error.h"

namespace hindsight::redaction {
namespace {

namespace fs = std::filesystem;

constexpr size_t kWordDigits = 10;

void start_sodium() {
  if (sodium_init() < 0) throw Error("libsodium cannot start, so nothing can be redacted.");
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string hex_of(const std::array<unsigned char, 32>& bytes) {
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

// The same thing is written in upper case or lower, and with one separator, another or none.
std::string digits_of(std::string_view text) {
  std::string digits = lowered(text);
  std::erase_if(digits, [](char c) { return !is_hex(c); });
  return digits;
}

std::string in_shape_of(std::string_view original, std::string_view digits) {
  std::string text(original);
  size_t next = 0;
  for (char& c : text) c = is_hex(c) ? digits[next++ % digits.size()] : c;
  return text;
}

}  // namespace

Pseudonyms::Pseudonyms(const std::string& key_file) {
  constexpr size_t kShortestKey = 16;
  constexpr size_t kLongestKey = 4096;
  start_sodium();
  std::string secret = File::open_for_reading(key_file).read_at(0, kLongestKey);
  secret.erase(secret.find_last_not_of("\r\n") + 1);
  if (secret.size() < kShortestKey) {
    throw Error(
        key_file,
        "is too short for a key, which could then be guessed. Make one with `head -c 32 /dev/urandom`.");
  }
  crypto_generichash(key_.data(), key_.size(), bytes_of(secret), secret.size(), nullptr, 0);
}

// Keyed BLAKE2b.
std::string Pseudonyms::hex(std::string_view domain, std::string_view original) const {
  const std::string message = fmt::format("{}:{}", domain, original);
  std::array<unsigned char, 32> digest{};
  crypto_generichash(digest.data(), digest.size(), bytes_of(message), message.size(), key_.data(),
                     key_.size());
  return hex_of(digest);
}

std::string Pseudonyms::word(std::string_view prefix, std::string_view original) const {
  return fmt::format("{}-{}", prefix, hex(prefix, original).substr(0, kWordDigits));
}

std::string Pseudonyms::of(Sort sort, std::string_view original) const {
  switch (sort) {
    case Sort::email:
      return word("mail", lowered(original)) + "@example.invalid";
    case Sort::uuid:
    case Sort::hex_id:
      return in_shape_of(original, hex("id", digits_of(original)).insert(8, "00008000"));
    case Sort::mac:
      return in_shape_of(original, "0200" + hex("mac", digits_of(original)));
    case Sort::ip: {
      // 240.0.0.0/4 is reserved, and 2001:db8::/32 is for documentation.
      const std::string digits = hex("ip", lowered(original));
      if (original.find(':') != std::string_view::npos)
        return "2001:db8::" + in_shape_of("0000:0000:0000", digits);
      const auto number = std::stoul(digits.substr(0, 8), nullptr, 16);
      return fmt::format("{}.{}.{}.{}", 240 + (number >> 24) % 15, number >> 16 & 255, number >> 8 & 255,
                         number & 255);
    }
    case Sort::serial:
      return word("serial", lowered(original));
    case Sort::host:
      // With or without its domain, it is the same machine.
      return word("host", lowered(original.substr(0, original.find('.'))));
    case Sort::user:
      return word("user", lowered(original));
    case Sort::job:
      return word("job", lowered(original));
    default:
      return word("name", original);
  }
}

bool is_pseudonym(Sort sort, std::string_view text) {
  static const RE2 kWord(R"((host|user|job|serial|name|file|mail)-[0-9a-f]{10}([._@-].*|rank.*)?)",
                         RE2::Latin1);
  static const RE2 kAddress(R"((24\d|25[0-4])\..*|2001:db8:.*)");
  const re2::StringPiece piece(text.data(), text.size());
  if (sort == Sort::ip) return RE2::FullMatch(piece, kAddress);
  if (sort == Sort::mac) return digits_of(text).starts_with("0200");
  if (sort == Sort::uuid || sort == Sort::hex_id) return digits_of(text).find("00008000") == 8;
  return text.size() > kWordDigits && text.find('-') <= 6 && RE2::FullMatch(piece, kWord);
}

std::pair<std::string, bool> own_key_file() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  const bool has_config = config != nullptr && *config == '/';
  if (!has_config && (home == nullptr || *home == '\0'))
    throw Error("there is no home folder to keep a redaction key in. Give a key with --key FILE.");
  const fs::path folder = (has_config ? fs::path(config) : fs::path(home) / ".config") / "hindsight";
  const std::string path = folder / "redaction-key";
  std::error_code error;
  if (fs::exists(path, error)) return {path, false};
  fs::create_directories(folder, error);
  start_sodium();
  std::array<unsigned char, 32> key{};
  randombytes_buf(key.data(), key.size());
  // It appears whole and private, and the first of two runs at once wins.
  TemporaryFile file(folder, path);
  file.file().write(hex_of(key) + "\n");
  const bool made = link(file.path().c_str(), path.c_str()) == 0;
  if (!made && errno != EEXIST)
    throw Error(path, "cannot be made: " + system_error_text() + ". Give a key with --key FILE.");
  return {path, made};
}

}  // namespace hindsight::redaction
