#include "common/language/scanner.h"

#include <fmt/core.h>

#include <boost/locale/utf.hpp>

#include "common/text.h"

namespace cairn {
namespace {

constexpr std::string_view kBlanks = " \t\r\f\v";
constexpr std::string_view kPunctuation = ",();";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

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

}  // namespace

std::vector<Statement> Scanner::feed(std::string_view line) {
  ++line_;
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  std::vector<Statement> complete;
  const auto end_statement = [&] {
    if (!tokens_.empty()) complete.emplace_back(file_, std::exchange(tokens_, {}));
  };

  bool continued = false;
  for (std::size_t at = skip_blanks(line, 0); at < line.size() && !line.substr(at).starts_with("--");) {
    const std::size_t end = contains(kPunctuation, line[at]) ? at + 1 : word_end(line, at);
    const std::string_view word = line.substr(at, end - at);
    if (tokens_.empty() && upper(std::string(word)) == "COMMENT") break;
    if (!is_utf8_text(word)) throw error(line_, "this line is not UTF-8 text", "Save the file as UTF-8.");
    at = skip_blanks(line, end);
    continued = word == "&";
    if (word == ";") {
      end_statement();
    } else if (!continued) {
      tokens_.push_back({std::string(word), line_});
    }
  }
  if (!continued && !runs_to_semicolon()) end_statement();
  return complete;
}

// A word may hold quoted pieces, as in shop."Order Line".
std::size_t Scanner::word_end(std::string_view line, std::size_t start) const {
  std::size_t at = start;
  for (; at < line.size() && blank_size(line.substr(at)) == 0 && !contains(kPunctuation, line[at]); ++at) {
    const char c = line[at];
    if (c != '"' && (c != '\'' || line[start] != '\'')) continue;
    at = line.find(c, at + 1);
    if (at == std::string_view::npos)
      throw error(line_, "a quote is not closed", fmt::format("Add the closing {}.", c));
  }
  return at;
}

bool Scanner::runs_to_semicolon() const {
  if (tokens_.empty()) return false;
  const std::string keyword = upper(tokens_.front().text);
  return keyword == "TABLE" || keyword == "MAP";
}

void Scanner::finish() const {
  if (tokens_.empty()) return;
  throw error(tokens_.front().line, fmt::format("this {} statement never ends", upper(tokens_.front().text)),
              runs_to_semicolon() ? "End it with a semicolon." : "Remove the & from its last line.");
}

Error Scanner::error(int line, std::string_view message, std::string hint) const {
  return Statement(file_, {{"", line}}).error(message, std::move(hint));
}

std::vector<Statement> scan_text(const std::string& file, std::string_view text) {
  Scanner scanner(file);
  std::vector<Statement> statements;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    for (Statement& statement : scanner.feed(line)) statements.push_back(std::move(statement));
  }
  scanner.finish();
  return statements;
}

std::vector<Statement> scan_file(const Path& path) {
  if (File(path, File::Mode::read).size() > kMaxScriptBytes) {
    throw Error(kSyntax, fmt::format("\"{}\" is larger than {}", path.string(), format_bytes(kMaxScriptBytes)), "",
                "Name tables with wildcards, or split the file.");
  }
  return scan_text(path.string(), read_file(path));
}

}  // namespace cairn
