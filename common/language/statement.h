// One command or parameter, as words to be taken from the left. Every error names the file and line.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.h"

namespace cairn {

struct Token {
  std::string text;  // as written, with its quotes
  int line = 0;
};

class Statement {
 public:
  Statement(std::string file, std::vector<Token> tokens) : file_(std::move(file)), tokens_(std::move(tokens)) {}

  // Commas are optional everywhere, so these all pass over them.
  bool done();
  std::string peek();  // the next word in capitals; empty at the end
  bool accept(std::string_view keyword);
  std::string_view choose(std::span<const std::string_view> keywords, std::string_view what);
  std::string_view choose(std::initializer_list<std::string_view> keywords);
  void expect(std::string_view keyword) { choose({keyword}); }
  void finish();
  bool after_comma() { return !done() && next_ > 0 && tokens_[next_ - 1].text == ","; }
  void skip_rest() { next_ = tokens_.size(); }
  // Removes a final character, such as the "!" that may stand alone or touch the last word.
  bool drop_suffix(char suffix);

  std::string word(std::string_view what);  // as written
  std::string text(std::string_view what);  // without its quotes
  std::int64_t number(std::string_view what, std::int64_t least, std::int64_t most);

  // Takes what stands between the next brackets, with each word cut into pieces.
  Statement bracketed(std::size_t (*first_piece_size)(std::string_view));

  // Gives the errors of `action` this statement's place.
  template <class Action>
  auto at_place(Action action) const {
    try {
      return action();
    } catch (const Error& problem) {
      throw error(problem.what(), problem.hint);
    }
  }

  template <class Parse>
  auto parsed(std::string_view what, Parse parse) {
    const std::string written = word(what);
    return at_place([&] { return parse(written); });
  }

  // All of them, as they were written.
  std::vector<std::string> words() const;
  // "file:line" of the word last looked at; empty for a command typed at the prompt.
  std::string place() const;
  Error error(std::string_view message, std::string hint = {}) const;

 private:
  std::string shown_next() const;

  std::string file_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  std::size_t looked_at_ = 0;
};

// Whether `word` is a slip of the finger away from `keyword`.
bool is_near(std::string_view word, std::string_view keyword);
// The candidate that is the fewest edits from `word`.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

// A command's failure, with the command's place unless it has one or was typed.
Error in_script(const std::string& place, const Error& error);

}  // namespace cairn
