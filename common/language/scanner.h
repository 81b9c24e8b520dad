// Cuts parameter files and shell scripts into statements.
// A statement ends with its line, unless the line ends in "&"; TABLE and MAP run on to ";".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/file.h"
#include "common/language/statement.h"

namespace cairn {

inline constexpr std::size_t kMaxScriptBytes = 16 << 20;

class Scanner {
 public:
  // `file` is the name that errors give; empty for the prompt.
  explicit Scanner(std::string file) : file_(std::move(file)) {}

  // Returns the statements that this line completes.
  std::vector<Statement> feed(std::string_view line);
  // Throws if the input ended inside a statement.
  void finish() const;
  bool inside_statement() const { return !tokens_.empty(); }

 private:
  std::size_t word_end(std::string_view line, std::size_t start) const;
  bool runs_to_semicolon() const;
  Error error(int line, std::string_view message, std::string hint) const;

  std::string file_;
  int line_ = 0;
  std::vector<Token> tokens_;
};

std::vector<Statement> scan_text(const std::string& file, std::string_view text);
std::vector<Statement> scan_file(const Path& path);

}  // namespace cairn
