// A parameter file's macros. They are expanded in its words before those are cut into statements, since a body may be
// a part of a statement, or several.
#pragma once

#include <map>

#include "common/language/statement.h"

namespace cairn {

inline constexpr std::string_view kEndOfLine = "\n";
inline constexpr std::size_t kDeepestMacros = 32;
inline constexpr std::size_t kMostExpandedBytes = 16 << 20;

class Macros {
 public:
  // Takes a line's words, with kEndOfLine unless it is continued. It holds them back inside a definition or a call.
  std::vector<Token> feed(const std::string& file, const std::vector<Token>& words, bool at_statement_start);
  bool is_defining() const { return defining_; }
  bool holds_words() const { return !held_.empty(); }
  // Throws if the file has ended inside a definition or a call.
  void finish(const std::string& file);

 private:
  // A word is cut at the references in it, as in #schema.orders.
  struct Piece : Token {
    bool touches = false;  // the piece before
  };
  using Pieces = std::vector<Piece>;
  using Arguments = std::map<std::string, Pieces>;

  struct Macro {
    std::vector<std::string> parameters;
    Pieces body;
  };

  Pieces cut(std::span<const Token> words) const;
  std::string parse_name(Statement& statement) const;
  void define(const std::vector<Token>& words);
  void set_mark(const std::vector<Token>& words);
  bool is_inside_call() const;
  void release(std::vector<Token>& out);
  void expand(std::span<const Piece> pieces, const Arguments& arguments, Pieces& out);
  void call(const std::string& name, std::span<const Piece>& rest, const Arguments& outer, Pieces& out);
  void emit(const Piece& piece, Pieces& out);
  Error error(std::string_view message, std::string hint) const;

  char mark_ = '#';
  std::map<std::string, Macro> macros_;
  std::vector<Token> held_;
  int open_brackets_ = 0;
  bool held_has_mark_ = false;
  bool defining_ = false;

  std::string file_;
  int line_ = 0;  // of the outermost call
  std::vector<std::string> calls_;
  std::size_t expanded_bytes_ = 0;
};

}  // namespace cairn
