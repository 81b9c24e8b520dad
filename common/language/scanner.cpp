#include "common/language/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

#include "common/text.h"

namespace cairn {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";
constexpr std::string_view kPunctuation = ",();";

// The size of the blank that `text` starts with. Text pasted from a web page has no-break spaces.
std::size_t blank_size(std::string_view text) {
  if (text.starts_with("\xC2\xA0")) return 2;
  return !text.empty() && contains(kBlanks, text.front()) ? 1 : 0;
}

std::size_t skip_blanks(std::string_view line, std::size_t at) {
  while (const std::size_t size = blank_size(line.substr(at))) at += size;
  return at;
}

bool is_utf8_text(std::string_view line) {
  namespace utf = boost::locale::utf;
  for (const auto* at = line.begin(); at != line.end();) {
    const utf::code_point code = utf::utf_traits<char>::decode(at, line.end());
    if (code == 0 || code == utf::illegal || code == utf::incomplete) return false;
  }
  return true;
}

bool runs_to_semicolon(const std::string& first_word) {
  return contains(std::array{"TABLE", "MAP", "SEQUENCE"}, upper(first_word));
}

}  // namespace

std::vector<Statement> Scanner::feed(std::string_view line) {
  ++line_;
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  std::vector<Token> words;
  try {
    words = split(line);
    if (macros_ != nullptr) words = macros_->feed(file_, words, tokens_.empty());
  } catch (const Error&) {
    // The rest of a TABLE or MAP would only give further errors.
    const std::string_view text = line.substr(skip_blanks(line, 0));
    if (tokens_.empty()) tokens_.push_back({std::string(text.substr(0, text.find_first_of(" \t,"))), line_});
    is_spoilt_ = runs_to_semicolon(tokens_.front().text) && !contains(line, ';');
    if (!is_spoilt_) tokens_.clear();
    throw;
  }
  std::vector<Statement> complete;
  for (Token& word : words) {
    if (word.text != ";" && word.text != kEndOfLine) {
      tokens_.push_back(std::move(word));
    } else if (!tokens_.empty() && (word.text == ";" || !runs_to_semicolon(tokens_.front().text))) {
      if (!std::exchange(is_spoilt_, false)) complete.emplace_back(file_, tokens_);
      tokens_.clear();
    }
  }
  return complete;
}

std::vector<Token> Scanner::split(std::string_view line) const {
  std::vector<Token> words;
  bool continued = false;
  for (std::size_t at = skip_blanks(line, 0); at < line.size() && !line.substr(at).starts_with("--");) {
    const std::size_t end = contains(kPunctuation, line[at]) ? at + 1 : word_end(line, at);
    const std::string_view word = line.substr(at, end - at);
    at = skip_blanks(line, end);
    // Elsewhere it may be a column's name, as it may be at the start of a macro's line.
    const bool in_macro = macros_ != nullptr && macros_->is_defining() && !line.substr(at).starts_with("= ");
    const bool starts = words.empty() ? !inside_statement() || in_macro : words.back().text == ";";
    if (starts && upper(std::string(word)) == "COMMENT") break;
    if (!is_utf8_text(word)) throw error(line_, "this line is not UTF-8 text", "Save the file as UTF-8.");
    continued = word == "&";
    if (!continued) words.push_back({std::string(word), line_});
  }
  if (!continued) words.push_back({std::string(kEndOfLine), line_});
  return words;
}

// A word may hold quoted pieces, as in shop."Order Line".
std::size_t Scanner::word_end(std::string_view line, std::size_t start) const {
  std::size_t at = start;
  for (; at < line.size() && blank_size(line.substr(at)) == 0 && !contains(kPunctuation, line[at]); ++at) {
    const char c = line[at];
    // In a script it may be part of a password. In a parameter file it may follow an operator.
    if (c != '"' && (c != '\'' || (line[start] != '\'' && macros_ == nullptr))) continue;
    at = line.find(c, at + 1);
    if (at == std::string_view::npos)
      throw error(line_, "a quote is not closed", fmt::format("Add the closing {}.", c));
  }
  return at;
}

void Scanner::finish() const {
  if (macros_ != nullptr) macros_->finish(file_);
  if (tokens_.empty() || is_spoilt_) return;
  throw error(
      tokens_.front().line, fmt::format("this {} statement never ends", upper(tokens_.front().text)),
      runs_to_semicolon(tokens_.front().text) ? "End it with a semicolon." : "Remove the & from its last line.");
}

Error Scanner::error(int line, std::string_view message, std::string hint) const {
  return Statement(file_, {{"", line}}).error(message, std::move(hint));
}

void for_each_line(std::string_view text, const std::function<void(std::string_view)>& take) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    take(line);
  }
}

std::string read_script(const Path& path) {
  if (File(path, File::Mode::read).size() > kMaxScriptBytes) {
    throw Error(kSyntax, fmt::format("\"{}\" is larger than {}", path.string(), format_bytes(kMaxScriptBytes)), "",
                "Name tables with wildcards, or split the file.");
  }
  std::string text = read_file(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(kSyntax, fmt::format("\"{}\" is UTF-16, which Windows calls Unicode", path.string()), "",
                "Save it as UTF-8.");
  }
  return text;
}

std::vector<Statement> scan_text(const std::string& file, std::string_view text) {
  Scanner scanner(file);
  std::vector<Statement> statements;
  for_each_line(text,
                [&](std::string_view line) { std::ranges::move(scanner.feed(line), std::back_inserter(statements)); });
  scanner.finish();
  return statements;
}

Path written_path(std::string written) {
  std::ranges::replace(written, '\\', '/');
  return written;
}

}  // namespace cairn
