// Cuts parameter files and shell scripts into statements.
// A statement ends with its line, unless the line ends in "&"; TABLE, MAP and SEQUENCE run on to ";".
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/file.h"
#include "common/language/macros.h"

namespace cairn {

inline constexpr std::size_t kMaxScriptBytes = 16 << 20;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

class Scanner {
 public:
  // `file` is the name that errors give; empty for the prompt. Only parameter files have macros.
  explicit Scanner(std::string file, Macros* macros = nullptr) : file_(std::move(file)), macros_(macros) {}

  // Returns the statements that this line completes. After an error it can go on with the next statement.
  std::vector<Statement> feed(std::string_view line);
  // Throws if the input ended inside a statement.
  void finish() const;
  bool inside_statement() const { return !tokens_.empty() || (macros_ != nullptr && macros_->holds_words()); }

 private:
  std::vector<Token> split(std::string_view line) const;
  std::size_t word_end(std::string_view line, std::size_t start) const;
  Error error(int line, std::string_view message, std::string hint) const;

  std::string file_;
  Macros* macros_;
  int line_ = 0;
  std::vector<Token> tokens_;
  bool is_spoilt_ = false;  // the open statement has had an error
};

// With any line ending.
void for_each_line(std::string_view text, const std::function<void(std::string_view)>& take);
// Refuses a file that is too large, or is UTF-16.
std::string read_script(const Path& path);
std::vector<Statement> scan_text(const std::string& file, std::string_view text);
// A path as scripts from Windows write it too.
Path written_path(std::string written);

}  // namespace cairn
