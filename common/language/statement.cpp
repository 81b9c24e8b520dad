#include "common/language/statement.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "common/text.h"

namespace cairn {
namespace {

constexpr std::size_t kLongestShown = 64;
constexpr std::size_t kFewWords = 5;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = costs[i];
      costs[i] = std::min({replaced, costs[i] + 1, costs[i - 1] + 1});
    }
  }
  return costs.back();
}

}  // namespace

bool is_near(std::string_view word, std::string_view keyword) {
  return edit_distance(word.substr(0, kLongestShown), keyword) <= keyword.size() / 3;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
    const bool abbreviates = word.size() >= 3 && candidate.starts_with(word);
    return abbreviates ? 0 : edit_distance(word.substr(0, kLongestShown), candidate);
  });
}

bool Statement::done() {
  while (next_ < tokens_.size() && tokens_[next_].text == ",") ++next_;
  looked_at_ = std::min(next_, tokens_.size() - 1);
  return next_ == tokens_.size();
}

std::string Statement::peek() { return done() ? "" : upper(tokens_[next_].text); }

bool Statement::accept(std::string_view keyword) {
  if (peek() != keyword) return false;
  ++next_;
  return true;
}

std::string_view Statement::choose(std::span<const std::string_view> keywords, std::string_view what) {
  for (const std::string_view keyword : keywords) {
    if (accept(keyword)) return keyword;
  }
  if (done()) throw error(fmt::format("{} is missing", what), fmt::format("Add {}.", fmt::join(keywords, " or ")));
  // Among many, one that is far off would be taken for advice.
  const std::string_view guess = nearest(peek(), keywords);
  const bool is_likely = keywords.size() <= kFewWords || guess.starts_with(peek()) ||
                         edit_distance(peek().substr(0, kLongestShown), guess) <= 3;
  throw error(fmt::format("expected {}, found {}", what, shown_next()),
              is_likely ? fmt::format("The nearest valid word is {}.", guess)
                        : "Cairn does not know this word. HELP in the shell lists those that it does.");
}

std::string_view Statement::choose(std::initializer_list<std::string_view> keywords) {
  return choose({keywords.begin(), keywords.size()}, fmt::format("{}", fmt::join(keywords, " or ")));
}

void Statement::finish() {
  if (!done())
    throw error(fmt::format("unexpected {}", shown_next()), "Remove it, or quote it if it is part of a value.");
}

bool Statement::drop_suffix(char suffix) {
  if (done() || tokens_.size() == 1 || !tokens_.back().text.ends_with(suffix)) return false;
  tokens_.back().text.pop_back();
  if (tokens_.back().text.empty()) tokens_.pop_back();
  return true;
}

std::string Statement::word(std::string_view what) {
  if (done() || peek() == "(" || peek() == ")") throw error(fmt::format("{} is missing", what));
  return tokens_[next_++].text;
}

std::string Statement::text(std::string_view what) {
  std::string written = word(what);
  const char quote = written.front();
  if ((quote != '"' && quote != '\'') || written.back() != quote) return written;
  std::string bare;
  for (std::size_t i = 1; i + 1 < written.size(); i += written[i] == quote ? 2 : 1) bare += written[i];
  return bare;
}

std::int64_t Statement::number(std::string_view what, std::int64_t least, std::int64_t most) {
  const std::string written = word(what);
  const auto value = parse_number<std::int64_t>(written);
  if (!value || *value < least || *value > most) {
    throw error(fmt::format("{} cannot be \"{}\"", what, written),
                fmt::format("Give a whole number from {} to {}.", least, most));
  }
  return *value;
}

Statement Statement::bracketed(std::size_t (*first_piece_size)(std::string_view)) {
  expect("(");
  std::vector<Token> pieces{{",", tokens_[looked_at_].line}};  // so that even an empty one has a place
  for (int depth = 1; next_ < tokens_.size();) {
    const auto& [text, line] = tokens_[next_++];
    depth += text == "(" ? 1 : text == ")" ? -1 : 0;
    if (depth == 0) return {file_, std::move(pieces)};
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(pieces.back().text.size())) {
      pieces.push_back({std::string(rest.substr(0, first_piece_size(rest))), line});
    }
  }
  throw error("this bracket is not closed", "Add \")\".");
}

std::vector<std::string> Statement::words() const {
  std::vector<std::string> all(tokens_.size());
  std::ranges::transform(tokens_, all.begin(), &Token::text);
  return all;
}

std::string Statement::place() const {
  return file_.empty() ? "" : fmt::format("{}:{}", file_, tokens_[looked_at_].line);
}

Error Statement::error(std::string_view message, std::string hint) const {
  return {kSyntax, fmt::format("{}{}{}", place(), file_.empty() ? "" : ": ", message), "", std::move(hint)};
}

// A stray word after PASSWORD is most likely the rest of a password that needed quotes.
std::string Statement::shown_next() const {
  const auto is_password = [](const Token& token) { return upper(token.text).ends_with("PASSWORD"); };
  const std::string& written = tokens_[next_].text;
  if (std::ranges::any_of(std::span(tokens_).first(next_), is_password) || written.find('@', 1) != std::string::npos) {
    return "a word that is not shown, as it may hold a password";
  }
  return fmt::format("\"{}\"", written.substr(0, kLongestShown));
}

Error in_script(const std::string& place, const Error& error) {
  if (place.empty() || error.code == kSyntax) return error;
  return {error.code == kUsage ? kSyntax : error.code, fmt::format("{}: {}", place, error.what()), error.detail,
          error.hint};
}

}  // namespace cairn
